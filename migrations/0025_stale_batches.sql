-- +goose Up
-- Ends a transaction of flows from within the statement that checks them, so that the server need not wait for that check.
-- +goose StatementBegin
create function refuse_stale_batch() returns bigint language plpgsql as $$
begin
    raise 'a batch was scored before a change to its gateway, token or models; the server will take it again' using errcode = 'WW001';
end $$;
-- +goose StatementEnd
