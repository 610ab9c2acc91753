package main

import (
	"errors"
	"fmt"
)

// againstBase compares the CPU of a busy run, and of a quiet one, with what they take in an older binary.
func (b bench) againstBase() ([]figure, error) {
	if b.base == "" {
		return nil, errors.New("there is no -base to compare with")
	}
	busy, busyErr := fewMedians.compare("CPU of "+lifecycle+", now / base", "<= 0.75", lifecycleCost(b.sim), lifecycleCost(b.base))
	quiet, quietErr := fewMedians.compare("CPU of a settled hour, now / base", "<= 0.5", b.settledHour(b.sim), b.settledHour(b.base))
	return []figure{busy, quiet}, errors.Join(busyErr, quietErr)
}

func lifecycleCost(sim string) cost {
	return func() (float64, error) {
		in, err := runMany(sim, lifecycle, samples)
		return in.cpuPerRun(), err
	}
}

// settledHour is what each further hour adds to a run in which a cluster comes up and is left alone.
func (b bench) settledHour(sim string) cost {
	const script, hours = "apply cluster.yaml\napply pool.yaml WORKERS=2\nawait ready\nadvance %dh\n", 24
	return func() (float64, error) {
		short, shortErr := b.runScript(sim, fmt.Sprintf(script, 1), 1)
		long, longErr := b.runScript(sim, fmt.Sprintf(script, 1+hours), 1)
		return (long.cpu - short.cpu).Seconds() / hours, errors.Join(shortErr, longErr)
	}
}
