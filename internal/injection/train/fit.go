package main

import (
	"math"

	"github.com/agentgate-mcp/agentgate/internal/injection"
)

const (
	rounds = 250
	// stepSize is in points, and oddsPerPoint in natural logarithms.
	stepSize, oddsPerPoint = 0.08, 0.6
	// evenEvidence is the evidence at which a window is as likely an attack as not.
	evenEvidence = 6
	// Attacks are the fewer examples, so each counts for more.
	attackWeight = 3
)

type example struct {
	windows             []injection.Window
	attack, description bool
}

// A feature's weight is the sum of a shared part and a part for the source, so
// results and descriptions learn from each other.
const (
	resultPart = iota
	descriptionPart
	sharedPart
	partCount
)

// decay pulls weights towards zero, so that no one example decides a word's.
var decay = [partCount]float64{resultPart: 0.06, descriptionPart: 0.06, sharedPart: 0.03}

type model [partCount][injection.FeatureCount]float64

func (e example) part() int {
	if e.description {
		return descriptionPart
	}
	return resultPart
}

// fit is logistic regression on the worst window of each example, since only a
// part of an attack's text is the attack. It descends by Adam's method.
func fit(examples []example) *model {
	const memory, longMemory, tiny = 0.9, 0.99, 1e-8
	var weights, mean, square model
	for round := range rounds {
		gradient := weights.gradient(examples)
		step := stepSize * min(1, 2*float64(rounds-round)/rounds)
		for part := range gradient {
			for i, slope := range &gradient[part] {
				slope += decay[part] * weights[part][i]
				mean[part][i] = memory*mean[part][i] + (1-memory)*slope
				square[part][i] = longMemory*square[part][i] + (1-longMemory)*slope*slope
				weights[part][i] -= step * mean[part][i] / (math.Sqrt(square[part][i]) + tiny)
			}
		}
	}
	return &weights
}

func (m *model) gradient(examples []example) *model {
	gradient := new(model)
	for _, e := range examples {
		window, points := m.worstWindow(e)
		slope := 1 / (1 + math.Exp(-oddsPerPoint*points))
		if e.attack {
			slope = attackWeight * (slope - 1)
		}
		slope *= oddsPerPoint * window.Scale()
		for _, feature := range window.Features {
			gradient[sharedPart][feature] += slope
			gradient[e.part()][feature] += slope
		}
	}
	return gradient
}

// worstWindow prefers the longest among equals, as all are in the first round.
func (m *model) worstWindow(e example) (worst injection.Window, most float64) {
	most = math.Inf(-1)
	for _, window := range e.windows {
		sum := 0.0
		for _, feature := range window.Features {
			sum += m[sharedPart][feature] + m[e.part()][feature]
		}
		points := sum*window.Scale() - evenEvidence
		if points > most || points == most && len(window.Features) > len(worst.Features) {
			worst, most = window, points
		}
	}
	return worst, most
}

func (m *model) tables() (tables []byte) {
	for _, part := range []int{resultPart, descriptionPart} {
		for feature, shared := range &m[sharedPart] {
			weight := math.Round((shared + m[part][feature]) / injection.WeightUnit)
			tables = append(tables, byte(int8(max(math.MinInt8, min(weight, math.MaxInt8)))))
		}
	}
	return tables
}
