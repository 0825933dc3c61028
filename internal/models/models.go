// Package models checks, stores and activates model files.
package models

import (
	"context"
	"io"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wardwatch/wardwatch/detector"
	"github.com/wardwatch/wardwatch/internal/auth"
	"github.com/wardwatch/wardwatch/internal/fault"
	"github.com/wardwatch/wardwatch/internal/live"
	"github.com/wardwatch/wardwatch/internal/upload"
	"github.com/wardwatch/wardwatch/internal/words"
	"github.com/wardwatch/wardwatch/store"
)

// MaxBytes is the size of the largest model file.
const MaxBytes = detector.MaxFileBytes

// ErrTooLarge refuses a file of more than MaxBytes.
var ErrTooLarge = fault.New(http.StatusRequestEntityTooLarge, "a model file may have at most %d MiB", MaxBytes>>20)

// memoryPerByte keeps an upload to half of a memory cap. Checking a file and storing it take about six copies of it.
const memoryPerByte = 12

// shownFields is how many fields a message names.
const shownFields = 8

// recently is how long ago a gateway may last have sent flows and still count as sending.
const recently = time.Hour

// Service manages the stored models. Which are active is kept in the database alone, so every server agrees.
type Service struct {
	store *store.Store
	live  *live.Hub

	mu     sync.Mutex
	loaded []*Loaded
	// learned has each gateway's own baseline, by the gateway's id.
	learned sync.Map
	shadow  atomic.Pointer[Loaded]
	// checked is the model last asked to be activated, kept so that no batch waits for it to be loaded again.
	checked atomic.Pointer[Loaded]
}

// New returns a service that tells the hub of its changes.
func New(db *store.Store, hub *live.Hub) *Service { return &Service{store: db, live: hub} }

// List returns the active models in order of precedence, then the rest, newest first.
func (s *Service) List(ctx context.Context) ([]store.Model, error) { return s.store.Models(ctx) }

// Get describes one model.
func (s *Service) Get(ctx context.Context, id int64) (store.Model, error) {
	model, err := s.store.Model(ctx, id)
	return model, fault.Missing(err, "model", id)
}

// File returns a model's file as it was uploaded, and records the download.
func (s *Service) File(ctx context.Context, id int64) ([]byte, error) {
	model, err := s.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := s.store.Record(ctx, store.Event{Action: "export.model", Target: store.Named("model", id, model.Name)}); err != nil {
		return nil, err
	}
	return s.store.ModelFile(ctx, id)
}

// Upload checks a model file whole and stores it, inactive. Without a name it is called after its recipe.
func (s *Service) Upload(ctx context.Context, name string, body io.Reader) (store.Model, error) {
	if err := upload.Files.Enter(ctx); err != nil {
		return store.Model{}, err
	}
	defer upload.Files.Leave()
	most := int(min(MaxBytes, debug.SetMemoryLimit(-1)/memoryPerByte))
	file, err := upload.ReadAll(body, most+1)
	if err != nil {
		return store.Model{}, fault.New(http.StatusBadRequest, "cannot read the model file: %v", err)
	}
	if len(file) > MaxBytes {
		return store.Model{}, ErrTooLarge
	}
	if len(file) > most {
		return store.Model{}, fault.New(http.StatusRequestEntityTooLarge, "this server's memory cap leaves room for a model file of at most %d MiB", most>>20)
	}
	model, err := detector.Load(file)
	if err != nil {
		return store.Model{}, fault.Invalid("the model file is refused: %.500v", err)
	}
	if name = strings.TrimSpace(name); name == "" {
		name = model.Info().Recipe
	}
	defer s.live.Changed()
	return s.store.CreateModel(ctx, store.Model{Name: name, UploadedBy: auth.From(ctx).Name, Info: model.Info()}, file)
}

// Activate makes a model the live one. Unless forced, it gives a 409 fault if that looks like a mistake.
func (s *Service) Activate(ctx context.Context, id int64, force bool) (store.Model, error) {
	candidate, err := s.contender(ctx, id)
	if err != nil {
		return store.Model{}, fault.Missing(err, "model", id)
	}
	s.checked.Store(candidate.loaded)
	if !force {
		if err := s.checkFit(ctx, candidate.loaded); err != nil {
			return store.Model{}, err
		}
		if err := s.checkMerit(ctx, candidate); err != nil {
			return store.Model{}, err
		}
	}
	return s.changed(ctx, id, s.store.ActivateModel(ctx, id, force))
}

// Deactivate stops a model scoring, live or in shadow. Its batches go to the next active model that fits them.
func (s *Service) Deactivate(ctx context.Context, id int64) (store.Model, error) {
	return s.changed(ctx, id, s.store.DeactivateModel(ctx, id))
}

// RollBack deactivates the live model, and returns the one that was live before it and now is again.
func (s *Service) RollBack(ctx context.Context) (store.Model, error) {
	all, err := s.store.Models(ctx)
	if err != nil {
		return store.Model{}, err
	}
	if !CanRollBack(all) {
		return store.Model{}, fault.New(http.StatusConflict, "there is no earlier active model to roll back to")
	}
	return s.changed(ctx, all[1].ID, s.store.DeactivateModel(ctx, all[0].ID))
}

// CanRollBack reports whether, in a list of all models, the live one has an earlier one of its kind behind it.
func CanRollBack(all []store.Model) bool {
	return len(all) > 1 && all[1].ActivatedAt != nil && !all[1].Live
}

func (s *Service) changed(ctx context.Context, id int64, err error) (store.Model, error) {
	if err != nil {
		return store.Model{}, fault.Missing(err, "model", id)
	}
	s.live.Changed()
	return s.Get(ctx, id)
}

// Fit says whether a gateway sends the fields that a model needs.
type Fit struct {
	GatewayID int64    `json:"gateway_id"`
	Gateway   string   `json:"gateway"`
	Missing   []string `json:"missing_fields" doc:"Empty when the model fits."`
}

// Fits compares a model with the last batch of each gateway that is sending.
func (s *Service) Fits(ctx context.Context, id int64) ([]Fit, error) {
	model, err := s.load(ctx, id)
	if err != nil {
		return nil, fault.Missing(err, "model", id)
	}
	return s.fits(ctx, model)
}

func (s *Service) fits(ctx context.Context, model *Loaded) ([]Fit, error) {
	gateways, err := s.store.GatewayPulses(ctx)
	fits := []Fit{}
	for _, gateway := range gateways {
		if gateway.Retired || gateway.LastFlowAt == nil || time.Since(*gateway.LastFlowAt) > recently {
			continue
		}
		fits = append(fits, Fit{gateway.ID, gateway.Name, append([]string{}, model.Missing(shapeOf(gateway))...)})
	}
	return fits, err
}

func (s *Service) checkFit(ctx context.Context, model *Loaded) error {
	fits, err := s.fits(ctx, model)
	if err != nil || len(fits) == 0 || slices.ContainsFunc(fits, func(fit Fit) bool { return len(fit.Missing) == 0 }) {
		return err
	}
	return fault.New(http.StatusConflict, "this model fits none of the gateways now sending, so it would score nothing: %s lacks %s",
		fits[0].Gateway, words.Some(fits[0].Missing, shownFields))
}
