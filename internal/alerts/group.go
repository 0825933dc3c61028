package alerts

import (
	"slices"

	"github.com/wardwatch/wardwatch/internal/attack"
	"github.com/wardwatch/wardwatch/store"
)

// crowd is how many sources of one class of attack make an alert about their victim.
// Fewer get one each, since each may be a device that has been taken over.
const crowd = 5

// Group assigns each detection to an alert. Unless it names its side, a flow joins the open alert of its class on its
// source. Failing that, it goes to its victim's alert if that is open or a crowd attacks the victim, as forged
// sources do. A source that itself attacks a crowd, and any other, gets an alert of its own.
func Group(open []store.Alert, detections []store.Detection) []store.AlertGrowth {
	alerts := map[store.AlertKey]*store.AlertGrowth{}
	peers := make(map[store.AlertKey][]string, min(len(detections), 1024))
	note := func(class, source, victim string) {
		attacker, target := keys(class, source, victim)
		peers[attacker] = withPeer(peers[attacker], victim)
		// Only whether there is a crowd matters.
		if sources := peers[target]; len(sources) < crowd {
			peers[target] = withPeer(sources, source)
		}
	}
	for i := range open {
		alert := &open[i]
		alerts[alert.AlertKey] = &store.AlertGrowth{AlertKey: alert.AlertKey, Was: alert, Peers: slices.Clip(alert.Peers)}
		if alert.Side == store.Source && len(alert.Peers) > 0 {
			note(alert.Class, alert.Device, alert.Peers[0])
		} else if alert.Side == store.Victim && len(alert.Peers) == 1 {
			note(alert.Class, alert.Peers[0], alert.Device)
		}
	}
	for _, d := range detections {
		if d.Destination != "" {
			note(d.Class, d.Source, d.Destination)
		}
	}

	var grown []*store.AlertGrowth
	for _, d := range detections {
		key, victim := keys(d.Class, d.Source, d.Destination)
		peer := d.Destination
		crowded := alerts[key] == nil && len(peers[key]) < crowd && (d.Side == store.Inbound || alerts[victim] != nil || len(peers[victim]) >= crowd)
		if d.Side == store.Victim || d.Side != store.Source && crowded {
			key, peer = victim, d.Source
		}
		alert := alerts[key]
		if alert == nil {
			alert = &store.AlertGrowth{AlertKey: key}
			alerts[key] = alert
		}
		if len(alert.Detections) == 0 {
			grown = append(grown, alert)
		}
		alert.Detections, alert.Peers = append(alert.Detections, d), withPeer(alert.Peers, peer)
	}

	growths := make([]store.AlertGrowth, len(grown))
	for i, alert := range grown {
		growths[i] = *alert
		growths[i].Impact = attack.KindOf(alert.Class).Impact
	}
	return growths
}

func keys(class, source, victim string) (ofSource, ofVictim store.AlertKey) {
	return store.AlertKey{Device: source, Class: class, Side: store.Source}, store.AlertKey{Device: victim, Class: class, Side: store.Victim}
}

func withPeer(peers []string, peer string) []string {
	if peer == "" || len(peers) >= store.MaxPeers || slices.Contains(peers, peer) {
		return peers
	}
	return append(peers, peer)
}
