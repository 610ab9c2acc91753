package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/azsim/azsim/controllers/autoscaler"
	"github.com/azsim/azsim/fakearm"
	"github.com/azsim/azsim/scenarios/internal/condition"
	"github.com/azsim/azsim/scenarios/internal/scaler"
)

// scalerCommand has the autoscaler do something with one scale set. Its first
// error is the autoscaler's, which a script may expect; its second is the script's.
type scalerCommand func(r *Run, set string) (failed, err error)

func parseAutoscaler(c *checker, a *arguments) (action, error) {
	form := a.choice("command", "start", "increase", "delete", "cleanup", "refresh", "size", "instances", "template")
	if form == "start" {
		return parseAutoscalerStart(c, a)
	}
	if !c.scaling && a.err == nil {
		return nil, errors.New("no earlier line says autoscaler start")
	}
	reason, wantRefusal := a.lookup("refused")
	set, command := a.word("the scale set"), parseScalerCommand(form, a)
	return func(r *Run) error {
		if r.scaler == nil {
			return errors.New("the autoscaler has not started")
		}
		failed, err := command(r, set)
		switch {
		case err != nil:
			return err
		case !wantRefusal:
			return failed
		case failed == nil:
			return errors.New("the autoscaler did not refuse")
		case !strings.Contains(failed.Error(), reason):
			return fmt.Errorf("the autoscaler refused, but without saying %q: %w", reason, failed)
		}
		r.World.Note("the autoscaler refused: %v", failed)
		return nil
	}, nil
}

func parseAutoscalerStart(c *checker, a *arguments) (action, error) {
	c.scaling = true
	settings, err := scaler.ParseSettings(a.rest(), func(name string) ([]byte, error) {
		f, err := c.file(name)
		return f.data, err
	})
	if settings.LogsIn() {
		c.needsFake()
	}
	return func(r *Run) error {
		if r.scaler != nil {
			return errors.New("the autoscaler has already started")
		}
		located, err := r.locate(settings)
		if err == nil {
			r.scaler, err = scaler.Start(r.World, located, r.Defects)
		}
		return err
	}, err
}

// locate fills in a subscription or group that the settings leave out, from the first
// scale set that matches them.
func (r *Run) locate(settings scaler.Settings) (scaler.Settings, error) {
	config := &settings.Config
	if config.SubscriptionID != scaler.Unset && config.ResourceGroup != scaler.Unset {
		return settings, nil
	}
	for _, resource := range r.Azure.Resources() {
		set, _ := fakearm.ParseID(resource.ID)
		named := len(settings.Groups) == 0 || strings.EqualFold(set.Name, settings.Groups[0].Name)
		inGroup := config.ResourceGroup == scaler.Unset || strings.EqualFold(set.Group, config.ResourceGroup)
		if strings.EqualFold(set.Type, "virtualMachineScaleSets") && named && inGroup {
			if config.ResourceGroup = set.Group; config.SubscriptionID == scaler.Unset {
				config.SubscriptionID = set.Subscription
			}
			return settings, nil
		}
	}
	return settings, errors.New("there is no such scale set yet; wait for it, or give subscriptionId= and resourceGroup=")
}

func parseScalerCommand(form string, a *arguments) scalerCommand {
	switch form {
	case "increase":
		delta := a.number("the increase")
		return func(r *Run, set string) (failed, err error) { return r.scaler.Do(set, r.scaler.Increase(delta)) }
	case "delete":
		return parseScalerDelete(a)
	case "cleanup":
		return askingInstances(func(r *Run, set string, instances []autoscaler.Instance) (failed, err error) {
			return r.scaler.Do(set, r.scaler.CleanUp(set, instances))
		})
	case "refresh":
		return calling(func(ctx context.Context, set *autoscaler.ScaleSet) error { return set.DecreaseTargetSize(ctx) })
	case "size":
		return parseScalerSize(a)
	case "instances":
		return showInstances(a.expression())
	default:
		return showTemplate(a.expression())
	}
}

func calling(call scaler.Call) scalerCommand {
	return func(r *Run, set string) (failed, err error) { return r.scaler.Do(set, call) }
}

// asking reads something as the autoscaler would, through its caches, and hands it to use.
func asking[T any](
	read func(*autoscaler.ScaleSet, context.Context) (T, error), use func(r *Run, set string, answer T) (failed, err error),
) scalerCommand {
	return func(r *Run, name string) (failed, err error) {
		var answer T
		failed, err = r.scaler.Do(name, func(ctx context.Context, set *autoscaler.ScaleSet) (err error) {
			answer, err = read(set, ctx)
			return err
		})
		if failed != nil || err != nil {
			return failed, err
		}
		return use(r, name, answer)
	}
}

func askingInstances(use func(r *Run, set string, instances []autoscaler.Instance) (failed, err error)) scalerCommand {
	return func(r *Run, name string) (failed, err error) {
		read := func(set *autoscaler.ScaleSet, ctx context.Context) ([]autoscaler.Instance, error) {
			return r.scaler.Instances(ctx, set)
		}
		return asking(read, use)(r, name)
	}
}

func parseScalerDelete(a *arguments) scalerCommand {
	var count int
	ids, byID := a.lookup("ids")
	if !byID {
		count = a.number("the number of instances, or ids=,")
	}
	parallel := a.oneOf("parallel") != ""
	return askingInstances(func(r *Run, set string, instances []autoscaler.Instance) (failed, err error) {
		victims, err := r.scaler.Victims(set, instances, count)
		if byID {
			victims, err = instancesByID(instances, strings.Split(ids, ","))
		}
		if err != nil {
			return nil, err
		}
		if !parallel {
			return r.scaler.Do(set, r.scaler.Delete(set, victims...))
		}
		calls := make([]scaler.Call, len(victims))
		for i, victim := range victims {
			calls[i] = r.scaler.Delete(set, victim)
		}
		return r.scaler.Do(set, calls...)
	})
}

func instancesByID(instances []autoscaler.Instance, ids []string) (found []autoscaler.Instance, err error) {
	for _, id := range ids {
		i := slices.IndexFunc(instances, func(instance autoscaler.Instance) bool { return strings.EqualFold(instance.ID, id) })
		if i < 0 {
			return nil, fmt.Errorf("the autoscaler knows no instance %.40q", id)
		}
		found = append(found, instances[i])
	}
	return found, nil
}

func parseScalerSize(a *arguments) scalerCommand {
	want := -1
	if text := a.optionalWord(); text != "" {
		var err error
		want, err = parseNumber(text)
		a.check(err)
	}
	return asking((*autoscaler.ScaleSet).TargetSize, func(r *Run, set string, size int) (failed, err error) {
		r.World.Note("the autoscaler has %s at size %d", set, size)
		if want >= 0 && size != want {
			return nil, fmt.Errorf("the autoscaler's size is %d; want %d", size, want)
		}
		return nil, nil
	})
}

func showInstances(want *condition.Condition) scalerCommand {
	return askingInstances(func(r *Run, set string, instances []autoscaler.Instance) (failed, err error) {
		items, lines := make([]any, len(instances)), make([]string, len(instances))
		for i, instance := range instances {
			item := map[string]any{"id": instance.ID, "state": string(instance.State)}
			items[i], lines[i] = item, instance.ID+" "+string(instance.State)
			if failure := instance.Failure; failure != nil {
				item["failure"] = map[string]any{"code": failure.Code, "message": failure.Message, "outOfResources": failure.OutOfResources}
				lines[i] += " (" + failure.Code + ")"
			}
		}
		r.World.Note("the autoscaler has the instances of %s as: %s", set, strings.Join(lines, ", "))
		return nil, mustHold(want, map[string]any{"items": items})
	})
}

func showTemplate(want *condition.Condition) scalerCommand {
	return asking((*autoscaler.ScaleSet).TemplateNode, func(r *Run, set string, node *corev1.Node) (failed, err error) {
		r.World.Note("a new Node of %s would have the labels %s", set, labels.Set(node.Labels))
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(node)
		if err != nil {
			return nil, err
		}
		return nil, mustHold(want, fields)
	})
}

// mustHold evaluates an optional expression.
func mustHold(want *condition.Condition, self map[string]any) error {
	if want == nil {
		return nil
	}
	holds, err := want.Holds(self)
	if err == nil && !holds {
		err = fmt.Errorf("%s does not hold: %s", want, want.Explain(self))
	}
	return err
}
