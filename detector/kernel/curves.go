package kernel

import "math"

// Curve maps x to (f(x) - Centre)·Gain, held between Low and High.
// f is SignedLog(x·LogGain), or x itself when LogGain is 0. x must be finite, and so must that product.
type Curve struct{ LogGain, Centre, Gain, Low, High float32 }

// Identity leaves a number as it is.
var Identity = Curve{Gain: 1, Low: -math.MaxFloat32, High: math.MaxFloat32}

// At is the curve's value at x.
func (c Curve) At(x float32) float32 {
	if c.LogGain != 0 {
		x = SignedLog(x * c.LogGain)
	}
	return min(max((x-c.Centre)*c.Gain, c.Low), c.High)
}

// SignedLog is log2(1+|x|) with the sign of x, read off the float's bits: exact at powers of two, and straight between them.
// The conversions forbid fused operations, which differ between processors.
func SignedLog(x float32) float32 {
	const fractionBits, oneBits, signBit = 23, 127 << 23, 1 << 31
	bits := math.Float32bits(x)
	size := int32(math.Float32bits(1+math.Float32frombits(bits&^signBit)) - oneBits)
	sign := int32(bits) >> 31
	return float32(float32(size^sign-sign) / (1 << fractionBits))
}

// Curves puts each of a list of sources through its own curves, with the same result on every path. The zero value has no sources.
type Curves struct {
	blocks           []curveBlock
	sources, outputs int
}

// curveBlock has as many curves as the widest vector has lanes. Their sources are therefore within one vector too.
type curveBlock struct {
	source                           [blockCurves]int32
	logGain, centre, gain, low, high [blockCurves]float32
}

const blockCurves = 16

// Add adds a source, with an output for each of its curves, and returns its place. With no curves that is place 0, which is never used.
func (c *Curves) Add(curves ...Curve) (place int) {
	if len(curves) == 0 {
		return 0
	}
	c.sources++
	for _, curve := range curves {
		i := c.outputs % blockCurves
		if c.outputs++; i == 0 {
			c.blocks = append(c.blocks, curveBlock{})
		}
		b := &c.blocks[len(c.blocks)-1]
		b.source[i] = int32(c.sources)
		b.logGain[i], b.centre[i], b.gain[i], b.low[i], b.high[i] = curve.LogGain, curve.Centre, curve.Gain, curve.Low, curve.High
	}
	return c.sources
}

// Outputs is the number of curves.
func (c *Curves) Outputs() int { return c.outputs }

// Room is the length of the sources that Apply takes. A vector may be loaded from the last of them.
func (c *Curves) Room() int { return c.sources + blockCurves }

// Apply writes the outputs to the start of dst.
func (c *Curves) Apply(dst, sources []float32) {
	dst, sources = dst[:c.outputs], sources[:c.Room()]
	if vectorised() && c.outputs > 0 {
		curvesVector(c.outputs, &dst[0], &sources[0], &c.blocks[0])
		return
	}
	for output := range dst {
		b, i := &c.blocks[output/blockCurves], output%blockCurves
		dst[output] = Curve{b.logGain[i], b.centre[i], b.gain[i], b.low[i], b.high[i]}.At(sources[b.source[i]])
	}
}
