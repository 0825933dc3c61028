package ingest

import (
	"bytes"
	"context"
	"errors"
	"net/http"

	"github.com/wardwatch/wardwatch/internal/behaviour"
	"github.com/wardwatch/wardwatch/internal/fault"
	"github.com/wardwatch/wardwatch/internal/models"
	"github.com/wardwatch/wardwatch/store"
	"github.com/wardwatch/wardwatch/store/block"
)

// attempt takes a request from its body to its commit. The caller holds the gateway's turn.
// With store.ErrBehind, nothing was stored, and another attempt may succeed.
func (s *Service) attempt(ctx context.Context, st *stream, r Request, body, bodyHash []byte) (reply []byte, err error) {
	sender := store.Sender{GatewayID: st.gatewayID, TokenID: r.TokenID, Key: r.Key}
	assumed := st.last.assume()
	position, err := s.position(ctx, sender, assumed)
	if err != nil {
		return nil, err
	}
	if position.Reply != nil {
		return s.repeat(ctx, sender, position, bodyHash)
	}
	flows, err := s.parse(body, r)
	if err != nil {
		return nil, err
	}
	defer flows.Release()
	defer func() {
		// The next attempt reads the same flows, and they are paid for once.
		if !errors.Is(err, store.ErrBehind) {
			st.allowance.spend(r, flows.Len()+len(flows.Rejected))
		}
	}()
	d, err := s.detectors(ctx, st.gatewayID, position, r)
	if err != nil {
		return nil, err
	}
	past, err := st.take(ctx, s.store, d.setting.Site, position.Sequence)
	if err != nil {
		return nil, err
	}
	result := score(st.gatewayID, flows, past.devices, d.active, d.learned)
	if result.frame != nil {
		defer result.frame.Release()
	}
	result.site = d.setting.Site
	result.scoreInShadow(st.gatewayID, d.shadow)

	delivery, next := result.delivery(sender, position.Sequence, r), position.Sequence+int64(flows.Len())
	if delivery.Layout = st.last.changedLayout(result, position.Sequence, r); assumed != nil {
		delivery.AssumedStamp = assumed.Stamp
	}
	d.setting.ReceivedAt = delivery.ReceivedAt
	addFindings(delivery, flows, past.behaviours.Observe(flows, d.setting))
	if reply, err = result.reply(r.Scores); err != nil {
		return nil, err
	}
	if r.Key != "" {
		delivery.BodyHash, delivery.Reply = bodyHash, block.Compress(reply)
	}

	if err = s.commit(delivery); errors.Is(err, store.ErrBehind) || errors.Is(err, store.ErrDuplicate) {
		st.last.doubt()
		return nil, store.ErrBehind
	}
	if err != nil {
		return nil, err
	}
	st.keep(past, next)
	st.snapshotIfDue(ctx, s.store)
	st.last.remember(position, next, delivery.Layout)
	s.meters.count(result)
	return reply, nil
}

func (s *Service) position(ctx context.Context, sender store.Sender, assumed *store.Position) (store.Position, error) {
	if assumed != nil {
		return *assumed, nil
	}
	position, err := s.store.Position(ctx, sender)
	if position.TokenEnded {
		err = fault.New(http.StatusUnauthorized, "the token is revoked or expired")
	}
	return position, err
}

// repeat answers a request whose key has been used.
func (s *Service) repeat(ctx context.Context, sender store.Sender, first store.Position, bodyHash []byte) ([]byte, error) {
	if !bytes.Equal(first.BodyHash, bodyHash) {
		return nil, fault.Invalid("this Idempotency-Key was already used with another body")
	}
	if err := s.store.ConfirmKey(ctx, sender); err != nil {
		return nil, err
	}
	return block.Decompress(first.Reply)
}

// detectors is all that examines a gateway's flows at one position.
type detectors struct {
	active          []*models.Loaded
	learned, shadow *models.Loaded
	setting         behaviour.Setting
}

// detectors asks the database only for what has changed since the last batch.
func (s *Service) detectors(ctx context.Context, gatewayID int64, position store.Position, r Request) (d detectors, err error) {
	if d.active, err = s.models.Active(ctx, position.ActiveModels); err != nil {
		return d, err
	}
	if d.learned, err = s.learned(ctx, gatewayID, position, r); err != nil {
		return d, err
	}
	if d.shadow, err = s.models.InShadow(ctx, position.ShadowID); err != nil {
		return d, err
	}
	if d.setting.Site, err = s.site.At(ctx, position.SiteVersion); err != nil {
		return d, err
	}
	d.setting.Learning = position.Learning
	d.setting.Peers, err = s.watch.Known(ctx, position.SiteVersion)
	return d, err
}
