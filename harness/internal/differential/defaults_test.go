package differential

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
)

const (
	services = core + "/services"
	jobs     = "/apis/batch/v1/namespaces/$NS/jobs"
)

// drawn matches what a server draws at random: addresses, node ports and UIDs.
// The stories ask only for addresses and ports that are never drawn.
var drawn = regexp.MustCompile(`10\.0\.[1-9]\d*\.\d+|\b3(0[1-9]\d\d|0(08[6-9]|09\d)|[12]\d\d\d)\b|[0-9a-f]{8}-[0-9a-f-]{27}`)

// write records what a write leaves behind, or the fields for which it is refused.
// Drawn values are numbered as they appear, so one that changes shows. A value keeps its
// number only while its object keeps it, since a server may draw again what has been freed.
func (s *session) write(verb, path, body string) {
	r := s.send(verb, path, body)
	shown := r.get(`{metadata.uid,metadata.labels,metadata.generation,spec,type,data,stringData,subjects,roleRef,` +
		`status.phase,status.qosClass}|@pretty:{"sortKeys":true}`).Raw
	if r.get("kind").Str == "Status" {
		shown = r.get("reason").Str
	}
	object, numbers := r.get("[kind,metadata.name]").Raw, map[string]int{}
	s.record(verb+" "+path+" "+body, r.status, drawn.ReplaceAllStringFunc(shown, func(value string) string {
		if numbers[value] = cmp.Or(numbers[value], s.drawn[object][value]); numbers[value] == 0 {
			s.draws++
			numbers[value] = s.draws
		}
		return fmt.Sprint("drawn-", numbers[value])
	}))
	s.drawn[object] = numbers
}

// createEach records the creation of one object for each spec.
func (s *session) createEach(collection string, specs ...string) {
	for i, spec := range specs {
		s.write("POST", collection, fmt.Sprintf("{metadata: {name: o%d}, spec: {%s}}", i, spec))
	}
}

const fullPod = `serviceAccountName: a, hostNetwork: true,
	initContainers: [{name: a, image: "host:5000/a"}, {name: b, image: "b:latest"}, {name: c, image: "c@sha256:$DIGEST"}],
	containers: [{name: d, image: "d:1", ports: [{containerPort: 80}], resources: {limits: {cpu: 100u, memory: 1Gi}},
		env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}], lifecycle: {preStop: {httpGet: {port: 80}}},
		livenessProbe: {httpGet: {port: 80}}, readinessProbe: {grpc: {port: 80}}, startupProbe: {exec: {command: [a]}}}],
	volumes: [{name: a}, {name: b, configMap: {name: a}}, {name: c, secret: {secretName: a}}, {name: d, hostPath: {path: /a}},
		{name: e, downwardAPI: {items: [{path: a, fieldRef: {fieldPath: metadata.name}}]}},
		{name: f, projected: {sources: [{serviceAccountToken: {path: a}}]}},
		{name: g, ephemeral: {volumeClaimTemplate: {spec: {` + claim + `}}}}]`

const claim = "accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}"

var defaultStories = []story{
	{"defaults-of-services", func(s *session) {
		const port = "ports: [{port: 80}]"
		s.createEach(services, port, "type: NodePort, "+port, "type: LoadBalancer, externalTrafficPolicy: Local, "+port,
			"type: LoadBalancer, allocateLoadBalancerNodePorts: false, "+port, "type: ExternalName, externalName: a.example",
			"type: NodePort, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP, targetPort: dns}, {name: c, port: 80}]",
			"clusterIP: None", "clusterIP: None, selector: {a: b}", "sessionAffinity: ClientIP, externalIPs: [192.0.2.1], "+port,
			"ipFamilyPolicy: PreferDualStack, "+port, "ipFamilyPolicy: RequireDualStack, "+port, "ipFamilies: [IPv6], "+port,
			"clusterIP: 10.0.0.10, "+port, "clusterIP: 10.0.0.10, "+port, "clusterIP: 192.0.2.1, "+port,
			"type: NodePort, ports: [{port: 80, nodePort: 30001}]", "type: NodePort, ports: [{port: 80, nodePort: 30001}]",
			"type: NodePort, ports: [{port: 80, nodePort: 80}]", "ports: [{port: 80, nodePort: 30002}]")
		s.write("PUT", services+"/o2", "{metadata: {name: o2}, spec: {type: LoadBalancer, externalTrafficPolicy: Local, "+port+"}}")
		for _, change := range []string{
			"clusterIP: 10.0.0.11", "type: NodePort", "type: ClusterIP",
			"type: ExternalName, externalName: a.example", "type: LoadBalancer",
		} {
			s.write("MERGE", services+"/o2", "{spec: {"+change+"}}")
		}
		for range 2 {
			s.write("APPLY", services+"/applied?fieldManager=m",
				"{apiVersion: v1, kind: Service, metadata: {name: applied}, spec: {type: NodePort, "+port+"}}")
		}
	}},
	{"defaults-of-pods", func(s *session) {
		s.createEach(pods, "containers: [{name: c, image: i}]", strings.Replace(fullPod, "$DIGEST", strings.Repeat("a", 64), 1),
			"containers: [{name: c, image: i, resources: {limits: {cpu: 1, memory: 1Gi}}}]")
		s.write("STRATEGIC", pods+"/o0", "{spec: {containers: [{name: c, image: j}], tolerations: [{operator: Exists}]}}")
		s.write("STRATEGIC", pods+"/o0", "{spec: {containers: [{name: c, args: [a]}]}}")
	}},
	{"defaults-of-workloads", func(s *session) {
		s.createEach(apps+"/deployments", workload, "replicas: 0, strategy: {type: Recreate}, "+workload)
		s.write("PUT", apps+"/deployments/o0", "{metadata: {name: o0}, spec: {"+workload+"}}")
		s.createEach(apps+"/replicasets", workload)
		s.createEach(apps+"/daemonsets", workload, "updateStrategy: {type: OnDelete}, "+workload)
		s.createEach(apps+"/statefulsets", "volumeClaimTemplates: [{metadata: {name: a}, spec: {"+claim+"}}], "+workload,
			"updateStrategy: {type: RollingUpdate}, "+workload)
		s.write("MERGE", apps+"/statefulsets/o0", "{spec: {volumeClaimTemplates: null}}")

		const template = "template: {metadata: {labels: {app: a}}, spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}"
		s.createEach(jobs, template, "parallelism: 2, "+template, "manualSelector: true, selector: {matchLabels: {app: a}}, "+template)
		s.write("MERGE", jobs+"/o0", "{spec: {template: {spec: {restartPolicy: OnFailure}}}}")
		s.record("a Job can be written back", s.send("PUT", jobs+"/o0", string(s.must("GET", jobs+"/o0", "").body)).status)
		s.createEach("/apis/batch/v1/namespaces/$NS/cronjobs", `schedule: "@daily", jobTemplate: {spec: {`+template+"}}")
	}},
	{"defaults-of-the-rest", func(s *session) {
		s.write("POST", core+"/secrets", "{metadata: {name: a}, data: {a: YQ==, b: YQ==}, stringData: {b: b}}")
		s.write("POST", core+"/secrets", "{metadata: {name: b}, type: kubernetes.io/tls, stringData: {tls.crt: a}}")
		s.createEach(core+"/persistentvolumeclaims", claim)
		s.write("POST", "/apis/rbac.authorization.k8s.io/v1/namespaces/$NS/rolebindings",
			"{metadata: {name: a}, roleRef: {kind: Role, name: a}, subjects: [{kind: User, name: a}, {kind: ServiceAccount, name: a}]}")
	}},
}
