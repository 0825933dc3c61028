-- +goose Up
-- The tallies of each request, packed, until they are merged into `tallies` about a second later.
-- As rows of arrays, they cost PostgreSQL more than the flows did.
create table fresh_tallies (
    at         timestamptz not null,
    gateway_id bigint      not null,
    flows      bigint      not null,
    counts     bytea       not null,
    devices    bytea       not null
) with (toast_tuple_target = 8160, autovacuum_vacuum_scale_factor = 0.02);
alter table fresh_tallies alter counts set storage external, alter devices set storage external;
create index fresh_tallies_time on fresh_tallies (at);

create view counted_flows as
select at, span, gateway_id, flows from tallies union all select at, 0, gateway_id, flows from fresh_tallies;
