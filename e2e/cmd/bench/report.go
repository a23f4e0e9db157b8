package main

import "fmt"

const (
	labelFormat = "%-22s"
	cellFormat  = "%14s"
	// A ratio stands beside its wrapper's figure.
	ratioFormat = "%10s"
)

func (b *bench) printHeading() {
	fmt.Printf(labelFormat, "")
	for w, wrapper := range b.wrappers {
		fmt.Printf(cellFormat, wrapper.name)
		if w > agentgate {
			fmt.Printf(ratioFormat, "ratio")
		}
	}
	fmt.Println()
}

func (b *bench) printRow(label, format string, figures []float64) {
	fmt.Printf(labelFormat, label)
	for w, figure := range figures {
		fmt.Printf(cellFormat, fmt.Sprintf(format, figure))
		if w > agentgate {
			ratio := "-"
			if figures[agentgate] > 0 {
				ratio = fmt.Sprintf("%.2fx", figure/figures[agentgate])
			}
			fmt.Printf(ratioFormat, ratio)
		}
	}
	fmt.Println()
}

// printOwn prints a row that only AgentGate has.
func (b *bench) printOwn(label, format string, values ...any) {
	fmt.Printf(labelFormat+"%s\n", label, fmt.Sprintf(format, values...))
}
