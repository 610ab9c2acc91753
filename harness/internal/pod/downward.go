package pod

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// allocatable is what a container without limits is told that they are.
var allocatable = corev1.ResourceList{
	corev1.ResourceCPU:              resource.MustParse("1"),
	corev1.ResourceMemory:           resource.MustParse("8Gi"),
	corev1.ResourceEphemeralStorage: resource.MustParse("32Gi"),
}

var subscript = regexp.MustCompile(`^metadata\.(labels|annotations)\['(.+)'\]$`)

// downward answers for the downward API.
func (c Container) downward(field *corev1.ObjectFieldSelector, amount *corev1.ResourceFieldSelector) (string, error) {
	switch {
	case amount != nil:
		return c.amount(amount), nil
	case field == nil:
		return "", errors.New("this kind of source is not supported")
	}
	p := c.Pod
	if match := subscript.FindStringSubmatch(field.FieldPath); match != nil && match[1] == "labels" {
		return p.Labels[match[2]], nil
	} else if match != nil {
		return p.Annotations[match[2]], nil
	}
	value, known := map[string]string{
		"metadata.name": p.Name, "metadata.namespace": p.Namespace, "metadata.uid": string(p.UID),
		"metadata.labels": asLines(p.Labels), "metadata.annotations": asLines(p.Annotations),
		"spec.nodeName": nodeName, "spec.serviceAccountName": ServiceAccount(p),
		"status.hostIP": nodeIP, "status.hostIPs": nodeIP, "status.podIP": podIP, "status.podIPs": podIP,
	}[field.FieldPath]
	if !known {
		return "", fmt.Errorf("the downward API has no field %s", field.FieldPath)
	}
	return value, nil
}

func asLines(pairs map[string]string) string {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		lines = append(lines, fmt.Sprintf("%s=%q", key, pairs[key]))
	}
	return strings.Join(lines, "\n")
}

// amount returns a request or a limit in units of its divisor, rounded up.
func (c Container) amount(selector *corev1.ResourceFieldSelector) string {
	which, name, _ := strings.Cut(selector.Resource, ".")
	quantity := c.Spec.Resources.Requests[corev1.ResourceName(name)]
	if which == "limits" {
		var limited bool
		if quantity, limited = c.Spec.Resources.Limits[corev1.ResourceName(name)]; !limited {
			quantity = allocatable[corev1.ResourceName(name)]
		}
	}
	divisor := int64(1000)
	if !selector.Divisor.IsZero() {
		divisor = selector.Divisor.MilliValue()
	}
	return strconv.FormatInt((quantity.MilliValue()+divisor-1)/divisor, 10)
}
