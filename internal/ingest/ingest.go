// Package ingest takes a gateway's batch all the way: read, device context,
// score, group into alerts, one transaction, reply, publish.
package ingest

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/internal/fault"
	"github.com/wardwatch/wardwatch/internal/gateways"
	"github.com/wardwatch/wardwatch/internal/live"
	"github.com/wardwatch/wardwatch/internal/models"
	"github.com/wardwatch/wardwatch/internal/site"
	"github.com/wardwatch/wardwatch/internal/watch"
	"github.com/wardwatch/wardwatch/store"
)

const (
	// maxWaiting is how many of one gateway's requests may be in hand, since they are taken one at a time.
	maxWaiting = 32
	// workingBytes bounds the bodies that are being parsed and scored, which take several times their size.
	workingBytes = MaxBytes + MaxBytes/4
	// maxWait is how long a request may queue before it is told to come back.
	maxWait = 30 * time.Second
	// attempts bounds the retries when other servers keep taking a gateway's batches first.
	attempts = 5
)

var errBusy = fault.New(http.StatusTooManyRequests, "the server is busy, and stored nothing of this request; send it again shortly")

// Service ingests flows. Run must be running for Ingest to return.
type Service struct {
	store    *store.Store
	models   *models.Service
	gateways *gateways.Service
	site     *site.Service
	watch    *watch.Service
	live     *live.Hub
	options  Options
	meters   meters

	intake  *intake
	working *semaphore.Weighted
	commits chan commit
	stopped chan struct{}

	mu      sync.Mutex
	streams map[int64]*stream
}

// Options are the server's settings for ingest.
type Options struct {
	Reading flow.Options
	// GatewayRate is the most flows a second that one gateway may keep up, or 0 for no limit.
	GatewayRate int
}

// New returns a service, and registers its metrics.
func New(db *store.Store, m *models.Service, g *gateways.Service, subnets *site.Service, w *watch.Service, hub *live.Hub, options Options, registry prometheus.Registerer) *Service {
	return &Service{
		store: db, models: m, gateways: g, site: subnets, watch: w, live: hub, options: options, meters: newMeters(registry),
		working: semaphore.NewWeighted(workingBytes), commits: make(chan commit), stopped: make(chan struct{}),
		streams: map[int64]*stream{}, intake: newIntake(),
	}
}

// Request is one batch from a gateway.
type Request struct {
	Gateway string
	// TokenID is the token that it came with, which must still be good at the commit. It is 0 for the server's own.
	TokenID int64
	// Labels says that the batch's labels count.
	Labels bool
	Body   io.Reader
	// Length and Encoding are the body's Content-Length, if known, and Content-Encoding.
	Length   int64
	Encoding string
	// Key, if any, makes a repeat of the request harmless.
	Key string
	// Archived marks flows from old logs: the baseline learns from them, and nobody is notified of their alerts.
	Archived bool
	// Scores asks for each flow's score in the reply.
	Scores bool
	// Label and Dates override the server's reading options.
	Label string
	Dates flow.DateOrder
	// Format names the sensor, and Unread what was left out, when a forwarder has converted the flows.
	Format flow.Format
	Unread Unread

	// byAdmin marks part of a log that an admin uploaded, which the gateway's rate limit does not cover.
	byAdmin bool
}

// Unread counts the records that a forwarder met and did not send.
type Unread struct {
	Skipped  uint32         `json:"skipped"`
	Rejected uint32         `json:"rejected"`
	Errors   []flow.Problem `json:"errors"`
}

// Ingest stores and scores a batch, and returns its Reply as JSON. It returns no error only once the batch is committed.
func (s *Service) Ingest(ctx context.Context, r Request) (reply []byte, err error) {
	start := time.Now()
	if s.store.IsFull() {
		s.meters.observe(start, store.ErrDiskFull)
		return nil, store.ErrDiskFull
	}
	id, err := s.gateways.ID(ctx, r.Gateway)
	if err != nil {
		return nil, err
	}
	st := s.stream(id)
	if err = st.allowance.check(r); err != nil {
		st.allowance.noting.Do(func() { s.noteRefusal(ctx, id, err) })
	} else if reply, err = s.admit(ctx, st, r); err != nil && !errors.Is(err, errBusy) {
		s.noteRefusal(ctx, id, err)
	}
	s.meters.observe(start, err)
	return reply, err
}

// noteRefusal shows on a gateway's page why its request was refused, if the fault was the gateway's.
func (s *Service) noteRefusal(ctx context.Context, gatewayID int64, err error) {
	if refusal, is := errors.AsType[*fault.Error](err); is && refusal.Status < 500 && refusal.Status != http.StatusUnauthorized {
		problem := store.RecentProblem{Problem: flow.Problem{Cause: store.Text(refusal.Message)}, At: time.Now()}
		if err := s.store.RecordRefusal(ctx, gatewayID, problem); err != nil {
			slog.Warn("cannot record a refused request", "gateway", gatewayID, "error", err)
		}
	}
}

// admit reads the body, and waits for memory to work in and for the gateway's turn.
func (s *Service) admit(ctx context.Context, st *stream, r Request) ([]byte, error) {
	defer st.waiting.Add(-1)
	if st.waiting.Add(1) > maxWaiting {
		return nil, errBusy
	}
	body, err := s.intake.read(ctx, r)
	if err != nil {
		return nil, err
	}
	defer body.release()

	st.allowance.spend(r, len(body.Bytes())/bytesPerFlow)
	queueing, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	if st.turn.Acquire(queueing, 1) != nil {
		return nil, errBusy
	}
	defer st.turn.Release(1)
	if s.working.Acquire(queueing, int64(body.Len())) != nil {
		return nil, errBusy
	}
	defer s.working.Release(int64(body.Len()))

	var bodyHash []byte
	if r.Key != "" {
		sum := sha256.Sum256(body.Bytes())
		bodyHash = sum[:]
	}
	for range attempts {
		if reply, err := s.attempt(ctx, st, r, body.Bytes(), bodyHash); !errors.Is(err, store.ErrBehind) {
			return reply, err
		}
	}
	return nil, errBusy
}
