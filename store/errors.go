package store

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// The failures that callers tell apart.
var (
	ErrNotFound    = errors.New("not found")
	ErrDuplicate   = errors.New("already exists")
	ErrBehind      = errors.New("the gateway's position has changed")
	ErrBadText     = errors.New("text is not valid UTF-8, or holds a NUL character")
	ErrUnavailable = errors.New("the database is unavailable")
	ErrDiskFull    = fmt.Errorf("%w: its disk is full", ErrUnavailable)
)

// failed names the action that an error stopped, and gives it its kind.
func failed(action string, err error) error {
	if err == nil {
		return nil
	}
	if kind := kindOf(err); kind != nil && !errors.Is(err, kind) {
		return fmt.Errorf("%s: %w: %w", action, kind, err)
	}
	return fmt.Errorf("%s: %w", action, err)
}

func kindOf(err error) error {
	if _, is := errors.AsType[*pgconn.ConnectError](err); is {
		return ErrUnavailable
	}
	if refusal, is := errors.AsType[*pgconn.PgError](err); is {
		switch class := refusal.Code[:2]; {
		case refusal.Code == "23505":
			return ErrDuplicate
		case refusal.Code == "WW001": // from refuse_stale_batch
			return ErrBehind
		case refusal.Code == "22021":
			return ErrBadText
		case refusal.Code == diskFull:
			return ErrDiskFull
		// A lost connection, a deadlock, a lack of memory, a shutdown, an I/O error, a standby, or a transaction left idle.
		case class == "08", class == "40", class == "53", class == "57", class == "58", refusal.Code == "25006", refusal.Code == "25P03":
			return ErrUnavailable
		}
		return nil
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrNotFound
	}
	if _, is := errors.AsType[net.Error](err); is || errors.Is(err, io.ErrUnexpectedEOF) || pgconn.SafeToRetry(err) {
		return ErrUnavailable
	}
	return nil
}

// MaxText is the length in bytes of the longest name that is stored from a flow.
const MaxText = 255

// Text makes words from a sender fit to store: valid UTF-8 without NUL, and not too long to index.
func Text(words string) string {
	return strings.ToValidUTF8(strings.ReplaceAll(words[:min(len(words), MaxText)], "\x00", "?"), "?")
}
