-- +goose Up
-- Updating `alerts` is costly, with its triggers and indexes. While a busy alert only gains flows, its row is updated
-- once a second, and this one in between. Each figure is the greater of the two or, for the first event, the lesser.
create table alert_progress (
    alert_id          bigint primary key,
    reached_flows     bigint      not null,
    latest_seen_at    timestamptz not null,
    earliest_event_at timestamptz,
    latest_event_at   timestamptz
) with (fillfactor = 50);
