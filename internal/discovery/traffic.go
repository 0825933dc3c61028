package discovery

import (
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/internal/exchange"
	"github.com/wardwatch/wardwatch/internal/site"
	"github.com/wardwatch/wardwatch/store"
)

// host is an address as it appeared. mac is empty if the sensor gave none, or the flow cannot be trusted with it.
type host struct{ address, mac string }

// sighting sums up the packets that a host sent during a pass.
type sighting struct {
	host
	// first and last are seconds by the sensor's clock, and firstAt and lastAt are by the server's.
	first, last     float64
	firstAt, lastAt time.Time
	// unflagged counts the flows that no model took for attacks, and peer is the other end of the first.
	unflagged int64
	peer      string
	// proven means that it answered, or held up its end of a connection, which a forged source cannot.
	proven bool
}

// traffic sums up the flows of one pass.
type traffic struct {
	subnets *site.Map
	// normal has each model's normal class.
	normal    map[int64]int
	sightings map[host]*sighting
	// halves has the senders of one direction of a connection, for sensors that report each by itself.
	halves map[[2]string]*sighting
	// routers has the MACs that answers from the internet came from.
	routers map[string]bool
	calls   map[callKey]*call
}

// blockReader is the columns of one block, and the row in hand.
type blockReader struct {
	*traffic
	store.StoredFlows
	time, flags, replyFlags *flow.Column
	addresses, macs         [2]*flow.Column
	row                     int
	flagged                 bool
}

const source, destination = 0, 1

func (t *traffic) add(stored store.StoredFlows) {
	b := stored.Flows
	r := blockReader{
		traffic: t, StoredFlows: stored, time: b.WithRole(flow.Time),
		flags: b.Network(flow.FieldTCPFlags), replyFlags: b.Network(flow.FieldReplyFlags),
		addresses: [2]*flow.Column{b.WithRole(flow.Source), b.WithRole(flow.Destination)},
	}
	// Old logs do not say who has an address now.
	if !stored.Archived {
		r.macs[source], r.macs[destination] = b.MACs()
	}
	exchanges := exchange.NewReader(b, t.subnets, stored.ReceivedAt)
	var e exchange.Exchange
	for r.row = range b.Len() {
		r.flagged = false
		for _, scores := range stored.Scores {
			normal, known := t.normal[scores.ModelID]
			r.flagged = r.flagged || known && !scores.Shadow && scores.Predicted[r.row] != normal
		}
		if exchanges.Read(r.row, &e) {
			r.addExchange(&e)
		} else if from := r.addresses[source].Text(r.row); t.subnets.IsDevice(from) && isSingle(from) {
			r.sight(source, false)
		}
	}
}

// isSingle reports whether text is a name, or the address of one host.
func isSingle(text string) bool {
	address, err := netip.ParseAddr(text)
	return err != nil && len(text) <= store.MaxText || address.IsGlobalUnicast() || address.IsLinkLocalUnicast()
}

func (r *blockReader) addExchange(e *exchange.Exchange) {
	from, to, packets, bytes, replies := &e.Caller, &e.Callee, e.Packets, e.Sent, e.ReceivedPackets+e.Received
	if from.Text != r.addresses[source].Text(r.row) {
		from, to, packets, bytes, replies = to, from, e.ReceivedPackets, e.Received, e.Packets+e.Sent
	}
	flags, tcp := r.flags.Text(r.row), e.Service.Protocol == exchange.TCP
	answered := replies > 0 && e.Outcome == exchange.Answered
	connected := tcp && converses(flags) && converses(r.replyFlags.Text(r.row))
	if flags == "" {
		// Repeated SYNs are no longer than this.
		const synBytes = 64
		connected = tcp && answered && min(e.Packets, e.ReceivedPackets) >= 3 && bytes > synBytes*packets
	}

	var sender *sighting
	if from.IsDevice() {
		sender = r.sight(source, connected)
	}
	if replies == 0 && tcp && converses(flags) {
		r.halves[[2]string{from.Text, to.Text}] = sender
		var other *sighting
		if other, connected = r.halves[[2]string{to.Text, from.Text}]; connected {
			sender.prove()
			other.prove()
		}
	}
	if to.IsDevice() && replies > 0 {
		r.sight(destination, answered)
	}
	if mac := r.mac(destination); to.Internet && answered && mac != "" {
		r.routers[mac] = true
	}
	r.addCall(e, connected, r.ReceivedAt)
}

// converses reports whether one side's TCP flags show more than a try at a connection, or its refusal.
func converses(flags string) bool {
	return strings.Contains(flags, "A") && !strings.Contains(flags, "R") && flags != "SA"
}

func (s *sighting) prove() {
	if s != nil {
		s.proven = true
	}
}

// mac returns an end's MAC if it can be that of one host.
func (r *blockReader) mac(end int) string {
	if mac := r.macs[end].Text(r.row); !r.flagged && IsHostMAC(mac) {
		return mac
	}
	return ""
}

// IsHostMAC reports whether text is a MAC, in the spelling of flows, that is neither a group's nor all zeros.
func IsHostMAC(text string) bool {
	const none = "00:00:00:00:00:00"
	if len(text) != len(none) || text == none || strings.Count(text, ":") != 5 {
		return false
	}
	first, err := strconv.ParseUint(text[:2], 16, 8)
	return err == nil && first&1 == 0
}

func (r *blockReader) sight(end int, proven bool) *sighting {
	seenAt, at := r.ReceivedAt, r.time.Number(r.row)
	if happened := store.EventTime(at); happened == nil {
		at = float64(seenAt.UnixMicro()) / 1e6
	} else if r.Archived && happened.Before(seenAt) {
		seenAt = *happened
	}
	h := host{r.addresses[end].Text(r.row), r.mac(end)}
	s := r.sightings[h]
	if s == nil {
		s = &sighting{host: h, first: at, last: at, firstAt: seenAt, lastAt: seenAt, peer: store.Text(r.addresses[1-end].Text(r.row))}
		r.sightings[h] = s
	}
	s.first, s.last, s.proven = min(s.first, at), max(s.last, at), s.proven || proven
	s.firstAt, s.lastAt = earlier(s.firstAt, seenAt), later(s.lastAt, seenAt)
	if !r.flagged {
		s.unflagged++
	}
	return s
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
