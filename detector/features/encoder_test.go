package features

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
)

func surveyOf(t *testing.T, text string) *Survey {
	t.Helper()
	b := read(t, text)
	var keys []string
	for _, column := range b.Columns {
		keys = append(keys, column.Key)
	}
	return NewSurvey([]*Frame{NewContext().Advance(b)}, keys)
}

// encodeLast returns the inputs of the text's last flow that are not zero, by name.
func encodeLast(t *testing.T, encoding Encoding, text string) map[string]float32 {
	t.Helper()
	encoder, err := NewEncoder(encoding)
	if err != nil {
		t.Fatal(err)
	}
	frame, inputs := NewContext().Advance(read(t, text)), encoding.Inputs()
	if encoder.Width() != len(inputs) {
		t.Fatalf("%d inputs are described as %d", encoder.Width(), len(inputs))
	}
	var binding Binding
	binding.Bind(encoder, frame)
	values := slices.Repeat([]float32{99}, len(inputs))
	if allocations := testing.AllocsPerRun(3, func() { binding.Encode(values, frame.Row(frame.Len()-1)) }); allocations > 0 {
		t.Errorf("encoding allocates %g times", allocations)
	}
	named := map[string]float32{}
	for i, input := range inputs {
		if values[i] != 0 {
			named[input.Key+" "+input.Name] = values[i]
		}
	}
	return named
}

func TestEveryKindOfInput(t *testing.T) {
	plain := &Scale{Gain: 1, Cap: 100}
	encoding := Encoding{
		{Key: "n", Value: &Scale{Centre: 10, Gain: 0.5, Cap: 4}, Fill: 12, Knots: []float32{0, 8, 24}, Exact: []float32{12, 16}, Deviation: plain, Absent: true},
		{Key: "flags", Letters: "MRs", Traces: []string{"eR"}},
		{Key: "info", Length: plain, Words: []string{"syn", "ack", "c0"}, Categories: []string{"syn"}},
		{Key: "proto", Categories: []string{"tcp", "udp"}, Rank: plain},
	}
	for text, want := range map[string]map[string]float32{
		"n,flags,info,proto\n16,e sM,\"[SYN, Ack] 00:c0:ca\",UDP\n": {
			"n value": 3, "n from 0 to 8": 1, "n from 8 to 24": 0.5, "n is 16": 1, "flags letter M": 1, "flags letter s": 1,
			"info length": 19, "info word syn": 1, "info word ack": 1, "proto rank": 1,
		},
		"proto,INFO,n\ngre,Syn,\n": {
			"n value": 1, "n from 0 to 8": 1, "n from 8 to 24": 0.25, "n absent": 1,
			"info length": 3, "info word syn": 1, "info is syn": 1, "proto rank": 2,
		},
		"n,flags,proto\n" + "256,eR,tcp\n" + strings.Repeat("256,e,tcp\n", 24) + "1024,e,tcp\n": {
			"n value": 4, "n from 0 to 8": 1, "n from 8 to 24": 1, "n deviation": 2, "flags was eR": traceSize / 2,
		},
	} {
		got := encodeLast(t, encoding, text)
		if !maps.EqualFunc(got, want, func(a, b float32) bool { return abs(a-b) < 0.01 }) {
			t.Errorf("%.40q gives\n%v, not\n%v", text, got, want)
		}
	}
}

func TestScalings(t *testing.T) {
	survey := surveyOf(t, "n,same\n2,1\n4,1\n4,1\n4,1\n5,1\n5,1\n7,1\n9,1\n")
	for _, c := range []struct {
		Preprocessing
		want float32
	}{
		{Preprocessing{Scaling: ZScore}, 4},
		{Preprocessing{Scaling: ZScore, Cap: 3}, 3},
		{Preprocessing{Scaling: MeanNormal}, 8.0 / 7},
		{Preprocessing{Scaling: Unscaled}, 13},
		{Preprocessing{Scaling: LogScore}, 2.69},
	} {
		encoding := survey.Fit(c.Preprocessing)
		if got := encodeLast(t, encoding, "n,same\n13,1\n")["n value"]; len(encoding) != 1 || abs(got-c.want) > 0.04*c.want {
			t.Errorf("%+v gives %g from %d fields, not %g", c.Preprocessing, got, len(encoding), c.want)
		}
	}
}

func TestVocabularyKeepsSymptomsAndNoIdentities(t *testing.T) {
	var text strings.Builder
	text.WriteString("Flgs,service,info\n")
	for i := range 300 {
		info := []string{"10.0.0.1 is at 00:c0:ca:fe:aa:bb", "8.8.8.8", "fe80::beef", "SYN to pump77201", "ACK"}[i%5]
		if i < minTokenFlows-1 {
			info = "Jane Doe"
		}
		fmt.Fprintf(&text, "%s,%s,%s\n", []string{"e", "M", "eR", "e s"}[i%4], []string{"http", "dns", "DNS"}[i%3], info)
	}
	survey := surveyOf(t, text.String())
	encoding := survey.Fit(Preprocessing{Traces: true})
	if encoding[0].Letters != "eMRs" || !slices.Equal(encoding[1].Words, []string{"dns", "http"}) || !slices.Contains(encoding[2].Words, "syn") {
		t.Errorf("encoding %+v", encoding)
	}
	stored, err := json.Marshal([]any{encoding, survey.Profiles(encoding)})
	if err != nil {
		t.Fatal(err)
	}
	for _, secret := range []string{"jane", "doe", "10.0", "8.8", "c0", "fe80", "beef", "77201"} {
		if strings.Contains(strings.ToLower(string(stored)), secret) {
			t.Errorf("%q is stored in %s", secret, stored)
		}
	}
}

func TestAddressesAreInputsOnlyWhenTrusted(t *testing.T) {
	survey := surveyOf(t, "peer,n\n"+strings.Repeat("10.0.0.1,1\n10.0.0.2,2\n10.0.0.2,3\n", minTokenFlows))
	if got := survey.Uninformative(); !slices.Equal(got, []string{"peer"}) {
		t.Errorf("uninformative: %q", got)
	}
	survey.Trust([]string{"peer"})
	if got := survey.Fit(Preprocessing{})[0].Categories; !slices.Equal(got, []string{"10.0.0.2", "10.0.0.1"}) {
		t.Errorf("categories: %q", got)
	}
}

func TestProfiles(t *testing.T) {
	var text strings.Builder
	text.WriteString("n,sometimes,dst_port\n")
	for i := range 100 {
		fmt.Fprintf(&text, "%d,%s,%d\n", i, []string{"", "a", "b", "b"}[i%4], i%2)
	}
	survey := surveyOf(t, text.String())
	p := survey.Profiles(survey.Fit(Preprocessing{}))
	if n := p[0]; !n.Required || !n.Numeric || len(n.Edges) != 9 || n.Edges[4] != 50 || math.Abs(float64(n.Shares[3])-0.1) > 0.011 {
		t.Errorf("%+v", n)
	}
	if s := p[1]; s.Required || s.Numeric || s.Absent != 0.25 || s.Texts["b"] != 0.5 {
		t.Errorf("%+v", s)
	}
	if port := p[2]; port.Numeric || !slices.Equal(port.Shares, []float32{0.5, 0.5, 0}) {
		t.Errorf("%+v", port)
	}
}

func TestNamedNumbersAndBaselines(t *testing.T) {
	plain := &Scale{Gain: 1, Cap: 100}
	encoding := Encoding{
		{Key: "kind", Exact: []float32{0, 80}, Categories: []string{"web"}, Unknown: 3, Absent: true},
		{Key: "n", Fill: 4, Baseline: plain},
	}
	for text, want := range map[string]map[string]float32{
		"kind,unused,n\n0,5,0\n":                           {"kind is 0": 1},
		"kind,unused,n\n81,x,1\n":                          {"kind unknown": 3, "n baseline": 10},
		"kind,unused,n\nWeb,0,text\n":                      {"kind is web": 1, "n baseline": 12},
		"kind,unused,n\nmail,,\n":                          {"kind unknown": 3, "n baseline": 12},
		"kind,n\n" + strings.Repeat("80,2\n", 70) + ",8\n": {"kind absent": 1, "n baseline": 11},
	} {
		if got := encodeLast(t, encoding, text); !maps.EqualFunc(got, want, func(a, b float32) bool { return abs(a-b) < 0.01 }) {
			t.Errorf("%.40q gives\n%v, not\n%v", text, got, want)
		}
	}
}
