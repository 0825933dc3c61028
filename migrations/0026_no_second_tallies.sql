-- +goose Up
-- Counts now go straight into spans of two seconds. Those of one second become unmerged ones, which the site's sums read from tallies.
update tallies set span = 0 where span = 1;
delete from site_tallies where span = 1;
