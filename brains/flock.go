package brains

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/cmplx"
	"math/rand/v2"
	"strings"

	"github.com/brainflame/brainflame/runtime"
	"github.com/brainflame/brainflame/runtime/world"
)

const (
	flockHz = 125
	birds   = 36
	// In metres, and metres a second.
	skyRadius, sight, elbowRoom, cruise = 60, 18, 3, 12
)

// A motion is a bird's place and velocity on the plane, as complex numbers.
type motion struct{ at, velocity complex128 }

// MarshalJSON gives the form that --values records.
func (m motion) MarshalJSON() ([]byte, error) {
	return json.Marshal(map[string]float64{
		"x": math.Round(real(m.at)), "y": math.Round(imag(m.at)), "heading": math.Round(cmplx.Phase(m.velocity) * 180 / math.Pi),
	})
}

const flight = world.Component[motion]("motion")

var flock = runtime.Brain{
	Name:        "flock",
	Description: "Flies 36 birds in the world, at 125 Hz. Try: scatter",
	Continuous:  true,
	Hz:          flockHz,
	New: func(context.Context) (runtime.Program, error) {
		s := new(sky)
		return runtime.Program{Loop: s.beat, Plugins: []runtime.Plugin{{Boot: s.scatter}}}, nil
	},
}

type sky struct {
	world world.World
	// What sense found in this tick, by bird.
	names      []string
	motions    []motion
	neighbours [birds][]int
	pull       [birds]complex128
}

func (s *sky) scatter(ctx context.Context) error {
	for i := range birds {
		flight.Set(ctx, &s.world, fmt.Sprint("bird-", i+1), motion{
			at:       cmplx.Rect(skyRadius*rand.Float64(), 2*math.Pi*rand.Float64()),
			velocity: cmplx.Rect(cruise, 2*math.Pi*rand.Float64()),
		})
	}
	return nil
}

func (s *sky) beat(ctx context.Context, tick *runtime.Tick) error {
	if len(tick.Stimuli) > 0 {
		if err := runtime.RunPhase(ctx, "listen", func(ctx context.Context) error { return s.listen(ctx, tick.Text()) }); err != nil {
			return err
		}
	}
	if err := runtime.RunPhase(ctx, "sense", s.sense); err != nil {
		return err
	}
	if err := runtime.RunPhase(ctx, "steer", s.steer); err != nil {
		return err
	}
	return runtime.RunPhase(ctx, "move", s.move)
}

func (s *sky) listen(ctx context.Context, message string) error {
	if strings.Contains(strings.ToLower(message), "scatter") {
		if err := s.scatter(ctx); err != nil {
			return err
		}
	}
	var heading complex128
	for _, name := range s.world.Query(world.With(flight)) {
		m, _ := flight.Get(&s.world, name)
		heading += m.velocity
	}
	return runtime.Say(ctx, fmt.Sprintf("%d birds, %.0f%% aligned. Say scatter to startle them.", birds, 100*cmplx.Abs(heading)/(birds*cruise)))
}

func (s *sky) sense(ctx context.Context) error {
	s.names, s.motions = s.world.Query(world.With(flight)), s.motions[:0]
	for _, name := range s.names {
		m, _ := flight.Get(&s.world, name)
		s.motions = append(s.motions, m)
	}
	return runtime.RunSystem(ctx, "neighbours", func(context.Context) error {
		for i, m := range s.motions {
			s.neighbours[i], s.pull[i] = s.neighbours[i][:0], 0
			for j, other := range s.motions {
				if i != j && cmplx.Abs(other.at-m.at) < sight {
					s.neighbours[i] = append(s.neighbours[i], j)
				}
			}
		}
		return nil
	})
}

// urges are the three rules of flocking: how one neighbour pulls on a bird.
var urges = []struct {
	name string
	pull func(self, other motion) complex128
}{
	{"separate", func(self, other motion) complex128 {
		away := self.at - other.at
		return cmplx.Rect(150*math.Exp(-cmplx.Abs(away)/elbowRoom), cmplx.Phase(away))
	}},
	{"align", func(self, other motion) complex128 { return 2 * (other.velocity - self.velocity) }},
	{"cohere", func(self, other motion) complex128 { return other.at - self.at }},
}

func (s *sky) steer(ctx context.Context) error {
	for _, urge := range urges {
		if err := runtime.RunSystem(ctx, urge.name, func(context.Context) error {
			for i, near := range s.neighbours {
				for _, j := range near {
					s.pull[i] += urge.pull(s.motions[i], s.motions[j]) / complex(float64(len(near)), 0)
				}
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func (s *sky) move(ctx context.Context) error {
	return runtime.RunSystem(ctx, "fly", func(ctx context.Context) error {
		for i, m := range s.motions {
			if cmplx.Abs(m.at) > skyRadius {
				s.pull[i] -= m.at / 4
			}
			m.velocity = cmplx.Rect(cruise, cmplx.Phase(m.velocity+s.pull[i]/flockHz))
			m.at += m.velocity / flockHz
			flight.Set(ctx, &s.world, s.names[i], m)
		}
		return nil
	})
}
