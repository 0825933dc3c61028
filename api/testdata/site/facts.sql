-- The values of the {names} in calls.txt, or null until every gateway's drift has been checked.
select case when (select count(*) from drift where flows > 0) = (select count(*) from gateways) then (
    select array[
        '{alert}', (select min(alert_id) from alert_excerpts)::text,
        '{server}', (select id from devices where address = '10.20.0.10')::text,
        '{week}', to_char(now() at time zone 'UTC' - interval '7 days', 'YYYY-MM-DD"T"HH24:MI'),
        '{year}', (current_date - 365)::text,
        '{flows}', flows::text,
        '{flows,}', to_char(flows, 'FM999,999,999,999')]
    from (select sum(flows) as flows from counted_flows) counted) end
