package exchange

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/wardwatch/wardwatch/flow"
	"github.com/wardwatch/wardwatch/internal/site"
)

const (
	// Servers listen below firstUnprivileged, and clients call from FirstEphemeral up. Either may use the ports between.
	firstUnprivileged = 1024
	// FirstEphemeral is the lowest port that today's systems call from.
	FirstEphemeral = 32768
	// lastTime is in the year 9999. A later time is as good as none.
	lastTime = 2.5e11
	// mostCounted keeps sums of absurd counts finite, and within a bigint.
	mostCounted = 1e13
)

// Reader gives the exchanges of one batch.
type Reader struct {
	subnets  *site.Map
	received float64

	time, duration, protocol, application, state, icmpType *flow.Column
	source, destination                                    side
}

// side is the columns of one end, and the host last seen there.
type side struct {
	address, port, flags, packets, bytes *flow.Column
	last                                 End
}

// NewReader reads a batch's network fields, any of which may be absent.
func NewReader(b *flow.Batch, subnets *site.Map, received time.Time) *Reader {
	field := b.Network
	srcPort, dstPort := field(flow.FieldSrcPort), field(flow.FieldDstPort)
	if dstPort == nil {
		// A table that is no sensor's keeps its own names, such as Dport.
		srcPort, dstPort = b.Ports()
	}
	return &Reader{
		subnets: subnets, received: float64(received.Unix()),
		time: b.WithRole(flow.Time), duration: field(flow.FieldDuration), protocol: field(flow.FieldProtocol),
		application: field(flow.FieldService), state: field(flow.FieldState), icmpType: field(flow.FieldICMPType),
		source: side{
			address: b.WithRole(flow.Source), port: srcPort, flags: field(flow.FieldTCPFlags),
			packets: field(flow.FieldSrcPackets), bytes: field(flow.FieldSrcBytes),
		},
		destination: side{
			address: b.WithRole(flow.Destination), port: dstPort, flags: field(flow.FieldReplyFlags),
			packets: field(flow.FieldDstPackets), bytes: field(flow.FieldDstBytes),
		},
	}
}

// Read fills e from a row. It reports false for a flow that is no call from one
// host to another: a broadcast, an ICMP error, or one without IP addresses.
func (r *Reader) Read(row int, e *Exchange) bool {
	from, to := &r.source, &r.destination
	if !from.last.locate(from.address.Text(row), r.subnets) || !to.last.locate(to.address.Text(row), r.subnets) || from.last.ID == to.last.ID {
		return false
	}
	protocol, echoReply, isCall := r.protocolOf(row)
	if !isCall {
		return false
	}
	*e = Exchange{
		Time: r.time.Number(row), Duration: count(r.duration, row), Timed: true,
		Caller: from.last, Callee: to.last, CallerPort: port(from.port, row),
		Service: Service{protocol, port(to.port, row)}, Application: r.application.Text(row),
		Packets: count(from.packets, row), Sent: count(from.bytes, row),
		ReceivedPackets: count(to.packets, row), Received: count(to.bytes, row),
	}
	if !(e.Time >= 0 && e.Time < lastTime) {
		e.Time, e.Timed = r.received, false
	}
	state := r.stateOf(row, e)
	if protocol == TCP {
		e.judgeConnection(state, flagsOf(from.flags.Text(row)), flagsOf(to.flags.Text(row)))
		return true
	}
	if e.Outcome, e.Opens = outcomeOf(state), true; e.Outcome == Answered {
		return true
	}
	if echoReply || e.looksBackwards() {
		e.turn()
		e.Outcome = Answered
		return true
	}
	return !e.Callee.Address.Is4() || e.Callee.Address.As4()[3] != 255
}

func (r *Reader) protocolOf(row int) (protocol Protocol, echoReply, isCall bool) {
	switch name := r.protocol.Text(row); name {
	case flow.TCP, flow.SCTP, "":
		return TCP, false, true
	case flow.UDP:
		return UDP, false, true
	case "arp":
		return Ping, false, true
	case flow.ICMP, flow.ICMPv6:
		request, reply := 8., 0.
		if name == flow.ICMPv6 {
			request, reply = 128, 129
		}
		kind := number(r.icmpType, row)
		return Ping, kind == reply, kind == request || kind == reply || math.IsNaN(kind)
	default:
		for _, known := range [...]Protocol{TCP, UDP} {
			if strings.EqualFold(name, known.String()) {
				return known, false, true
			}
		}
		return Other, false, true
	}
}

// stateOf goes by the counts where a flow has no state in the usual words, or where an exporter counts bytes alone.
func (r *Reader) stateOf(row int, e *Exchange) string {
	switch state := r.state.Text(row); {
	case state != flow.StateOneWay && outcomeOf(state) != Unknown:
		return state
	case e.ReceivedPackets > 0 || e.Received > 0:
		return flow.StateAnswered
	case r.destination.packets.Number(row) == 0:
		return flow.StateUnanswered
	default:
		return state
	}
}

func outcomeOf(state string) Outcome {
	switch state {
	case flow.StateAnswered, flow.StateClosed, flow.StateReset:
		return Answered
	case flow.StateUnanswered, flow.StateRejected:
		return Failed
	case flow.StateOneWay:
		return Pending
	}
	return Unknown
}

func (e *Exchange) judgeConnection(state string, sent, replied flow.TCPFlags) {
	e.Outcome = outcomeOf(state)
	// A first packet, whether a SYN or a stealth scan's, acknowledges nothing.
	probe := sent != 0 && sent&flow.ACK == 0 && sent != flow.RST
	e.Opens = sent == 0 || sent&flow.SYN != 0 || probe
	switch {
	case probe && replied&flow.SYN != 0:
		e.Outcome = HalfOpen
	case probe && (replied&flow.RST != 0 || e.Outcome == Pending):
		e.Outcome = Failed
	case probe:
	case e.Outcome == Pending || e.Outcome == Failed && sent&flow.ACK != 0:
		// Of one direction, only an acknowledgement of something other than a lone SYN shows a connection.
		e.Outcome = Unknown
		if e.looksBackwards() {
			e.turn()
		} else if sent&flow.ACK != 0 && sent != flow.RST|flow.ACK {
			e.Outcome = Answered
		}
	case !e.Opens && e.looksBackwards():
		e.turn()
	}
}

// looksBackwards reports whether the ports are those of a server answering a client.
func (e *Exchange) looksBackwards() bool {
	from, to := e.CallerPort, e.Service.Port
	return from != 0 && (from < firstUnprivileged && to >= firstUnprivileged || from < FirstEphemeral && to >= FirstEphemeral)
}

// turn makes an answer part of the call that it answers.
func (e *Exchange) turn() {
	e.Caller, e.Callee, e.CallerPort, e.Service.Port = e.Callee, e.Caller, e.Service.Port, e.CallerPort
	e.Sent, e.Received, e.Packets, e.ReceivedPackets = e.Received, e.Sent, e.ReceivedPackets, e.Packets
	e.Opens = false
}

var flagOfLetter = [256]flow.TCPFlags{'F': flow.FIN, 'S': flow.SYN, 'R': flow.RST, 'P': flow.PSH, 'A': flow.ACK, 'U': flow.URG}

func flagsOf(letters string) (flags flow.TCPFlags) {
	for i := range len(letters) {
		flags |= flagOfLetter[letters[i]]
	}
	return flags
}

// number also reads the whole numbers, such as ports, that a batch holds as text.
func number(c *flow.Column, row int) float64 {
	if text := c.Text(row); text != "" {
		if n, err := strconv.Atoi(text); err == nil {
			return float64(n)
		}
	}
	return c.Number(row)
}

func port(c *flow.Column, row int) uint16 {
	if n := number(c, row); n > 0 && n <= math.MaxUint16 {
		return uint16(n)
	}
	return 0
}

func count(c *flow.Column, row int) float64 {
	if n := c.Number(row); n > 0 {
		return min(n, mostCounted)
	}
	return 0
}
