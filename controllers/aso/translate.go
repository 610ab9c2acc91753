package aso

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// ASO generates a conversion for each type. These few rules give the same for the kinds here.
var (
	// topLevel holds the fields of a spec that stay outside "properties".
	topLevel = []string{"location", "tags", "sku", "identity", "extendedLocation", "zones", "kind", "managedBy"}
	// forOperator holds those that are not sent.
	forOperator = []string{"azureName", "owner", "operatorSpec", "originalVersion"}
	// subresourceLists holds the lists whose items have a name, and "properties" of their own.
	subresourceLists = []string{"ipConfigurations", "delegations", "privateLinkServiceConnections", "manualPrivateLinkServiceConnections"}
	// verbatim holds the maps whose keys are the user's.
	verbatim = []string{"tags", "nodeLabels", "config"}
	// secretFields holds the fields that name a Secret's key in place of a value.
	secretFields = []string{"secret", "adminPassword", "serverAppSecret"}
	// referenceNames holds the references that do not become NAME + "Id".
	referenceNames = map[string]string{
		"reference": "id", "vnetSubnetReference": "vnetSubnetID", "podSubnetReference": "podSubnetID",
		"nodePublicIPPrefixReference": "nodePublicIPPrefixID", "hostGroupReference": "hostGroupID",
		"proximityPlacementGroupReference": "proximityPlacementGroupID", "diskEncryptionSetReference": "diskEncryptionSetID",
		"capacityReservationGroupReference": "capacityReservationGroupID",
	}
	// respelt holds the enumerations of a status that Azure answers in another case than ASO's.
	respelt = map[string][]string{
		"networkProfile.loadBalancerProfile.backendPoolType": {"NodeIP", "NodeIPConfiguration"},
		"networkProfile.loadBalancerSku":                     {"basic", "standard"},
	}
)

// members is a JSON object.
type members map[string]any

// translate returns the ARM document of a spec in ASO's own form.
func (p *pass) translate(ctx context.Context) (json.RawMessage, error) {
	spec, err := json.Marshal(p.Object.GetResource().Spec)
	for _, name := range forOperator {
		if err == nil {
			spec, err = sjson.DeleteBytes(spec, name)
		}
	}
	if err != nil {
		return nil, err
	}
	fields, err := p.translateObject(ctx, gjson.ParseBytes(spec))
	if err != nil {
		return nil, err
	}
	return json.Marshal(nest(fields, topLevel...))
}

// nest moves all fields but some under "properties".
func nest(fields members, staying ...string) members {
	properties, _ := fields["properties"].(members)
	outer, inner := members{}, members{}
	maps.Copy(inner, properties)
	for name, value := range fields {
		if slices.Contains(staying, name) {
			outer[name] = value
		} else if name != "properties" {
			inner[name] = value
		}
	}
	if len(inner) > 0 {
		outer["properties"] = inner
	}
	return outer
}

func (p *pass) translateObject(ctx context.Context, object gjson.Result) (fields members, err error) {
	fields = members{}
	object.ForEach(func(key, value gjson.Result) bool {
		name := key.Str
		reference, isReference := strings.CutSuffix(name, "Reference")
		configured, fromConfig := strings.CutSuffix(name, "FromConfig")
		switch {
		case slices.Contains(verbatim, name):
			fields[name] = json.RawMessage(value.Raw)
		case isReference || name == "reference":
			fields[cmp.Or(referenceNames[name], reference+"Id")], err = p.resolve(ctx, value)
		case fromConfig:
			fields[configured], err = p.configValue(ctx, value)
		case slices.Contains(secretFields, name) && value.IsObject():
			fields[name], err = p.secretValue(ctx, value)
		case name == "userAssignedIdentities" && value.IsArray():
			fields[name], err = p.translateIdentities(ctx, value)
		default:
			fields[name], err = p.translateValue(ctx, value, slices.Contains(subresourceLists, name))
		}
		return err == nil
	})
	return fields, err
}

func (p *pass) translateValue(ctx context.Context, value gjson.Result, subresource bool) (any, error) {
	switch {
	case value.IsObject():
		fields, err := p.translateObject(ctx, value)
		if subresource {
			fields = nest(fields, "name", "id")
		}
		return fields, err
	case value.IsArray():
		items := []any{}
		for _, item := range value.Array() {
			translated, err := p.translateValue(ctx, item, subresource)
			if err != nil {
				return nil, err
			}
			items = append(items, translated)
		}
		return items, nil
	default:
		return json.RawMessage(value.Raw), nil
	}
}

// translateIdentities turns a list of references into ARM's map by ID.
func (p *pass) translateIdentities(ctx context.Context, list gjson.Result) (map[string]struct{}, error) {
	byID := map[string]struct{}{}
	for _, item := range list.Array() {
		id, err := p.resolve(ctx, item.Get("reference"))
		if err != nil {
			return nil, err
		}
		byID[id] = struct{}{}
	}
	return byID, nil
}

// flatten returns what ASO's status has at its top, beside the fields of [asoapi.Document].
func flatten(resource json.RawMessage) (string, error) {
	fields := map[string]json.RawMessage{}
	// An agent pool also has a type among its properties, which ASO renames.
	for _, part := range gjson.GetManyBytes(resource, "properties", `{name,type,etag,zones,kind,"properties_type":properties.type}`) {
		for name, value := range part.Map() {
			fields[name] = json.RawMessage(value.Raw)
		}
	}
	flattened, err := json.Marshal(fields)
	for path, values := range respelt {
		for _, value := range values {
			if err == nil && strings.EqualFold(gjson.GetBytes(flattened, path).Str, value) {
				flattened, err = sjson.SetBytes(flattened, path, value)
			}
		}
	}
	return string(flattened), err
}
