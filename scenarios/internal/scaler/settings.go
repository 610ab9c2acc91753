package scaler

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/azsim/azsim/controllers/autoscaler"
)

// SelfSigned names a PKCS#12 file that the simulator makes, so that no scenario
// has to hold a private key. Its password is the configuration's.
const SelfSigned = "self-signed.pfx"

// Unset stands for a subscription or group that is left to the scale sets in Azure.
const Unset = "-"

// Settings are the autoscaler's flags, configuration and files.
type Settings struct {
	Config   autoscaler.Config
	Groups   []autoscaler.Group
	Discover map[string]string
	files    map[string][]byte
}

// ParseSettings reads groups as MIN:MAX:NAME, discover=TAG[=VALUE],...,
// config=FILE and the configuration's KEY=VALUE. attached gives a file's content.
func ParseSettings(words []string, attached func(name string) ([]byte, error)) (Settings, error) {
	s := Settings{Discover: map[string]string{}, files: map[string][]byte{}}
	var file string
	var keys [][2]string
	for _, word := range words {
		switch key, value, isOption := strings.Cut(word, "="); {
		case !isOption:
			group, err := autoscaler.ParseGroup(word)
			if err != nil {
				return Settings{}, err
			}
			if slices.ContainsFunc(s.Groups, func(g autoscaler.Group) bool { return strings.EqualFold(g.Name, group.Name) }) {
				return Settings{}, fmt.Errorf("group %s is declared twice", group.Name)
			}
			s.Groups = append(s.Groups, group)
		case key == "discover":
			for tag := range strings.SplitSeq(value, ",") {
				name, want, _ := strings.Cut(tag, "=")
				if name == "" {
					return Settings{}, errors.New("discover= takes TAG or TAG=VALUE, with commas between them")
				}
				s.Discover[name] = want
			}
		case key == "config":
			file = value
		default:
			keys = append(keys, [2]string{key, value})
		}
	}
	if len(s.Groups)+len(s.Discover) == 0 {
		return Settings{}, errors.New("the autoscaler needs a group, as MIN:MAX:NAME, or discover=TAG")
	}
	if err := s.configure(file, keys, attached); err != nil {
		return Settings{}, err
	}
	return s, s.attach(attached)
}

func (s *Settings) configure(file string, keys [][2]string, attached func(string) ([]byte, error)) (err error) {
	document := []byte("{}")
	if file != "" {
		if document, err = attached(file); err != nil {
			return err
		}
		// Mistakes are reported now, while the file's line numbers hold.
		anywhere := func(name string) (string, bool) {
			return map[string]string{"ARM_SUBSCRIPTION_ID": Unset, "ARM_RESOURCE_GROUP": Unset}[name], true
		}
		if _, err := autoscaler.ParseConfig(document, anywhere); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	defaults := [][2]string{{"subscriptionId", Unset}, {"resourceGroup", Unset}}
	defaults = slices.DeleteFunc(defaults, func(key [2]string) bool { return gjson.GetBytes(document, key[0]).String() != "" })
	for _, key := range slices.Concat(defaults, keys) {
		value, err := encodeSetting(key[0], key[1])
		if err != nil {
			return err
		}
		if document, err = sjson.SetRawBytes(document, key[0], value); err != nil {
			return err
		}
	}
	if s.Config, err = autoscaler.ParseConfig(document, nil); err != nil {
		return err
	}
	s.Config.TenantID = cmp.Or(s.Config.TenantID, "00000000-0000-0000-0000-000000000002")
	s.Config.ClientID = cmp.Or(s.Config.ClientID, Process)
	return nil
}

// encodeSetting gives a value the JSON type of its key.
func encodeSetting(key, value string) ([]byte, error) {
	for field := range reflect.TypeFor[autoscaler.Config]().Fields() {
		if field.Tag.Get("json") != key {
			continue
		}
		switch field.Type.Kind() {
		case reflect.Bool:
			if value != "true" && value != "false" {
				return nil, fmt.Errorf("%s=%s: want true or false", key, value)
			}
			return []byte(value), nil
		case reflect.Int:
			n, err := strconv.Atoi(value)
			if err != nil {
				return nil, fmt.Errorf("%s=%s: want a whole number of seconds", key, value)
			}
			return json.Marshal(n)
		default:
			return json.Marshal(value)
		}
	}
	return nil, fmt.Errorf("the autoscaler's configuration has no key %q", key)
}

// attach reads the files that the configuration names.
func (s *Settings) attach(attached func(string) ([]byte, error)) (err error) {
	for _, name := range []string{s.Config.ClientCertPath, s.Config.FederatedTokenFile} {
		if name == "" || name == SelfSigned {
			continue
		}
		if s.files[name], err = attached(name); err != nil {
			return err
		}
	}
	return nil
}

// LogsIn reports whether the autoscaler brings its own way to log in.
func (s Settings) LogsIn() bool {
	return s.Config.ClientSecret+s.Config.ClientCertPath+s.Config.FederatedTokenFile != ""
}

func (s Settings) readFile(name string) ([]byte, error) {
	if name == SelfSigned {
		return selfSigned(s.Config.ClientID, s.Config.ClientCertPassword)
	}
	if data, ok := s.files[name]; ok {
		return data, nil
	}
	return nil, fs.ErrNotExist
}

// signingKey is shared by all runs, because making one takes as long as a short run.
var signingKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func selfSigned(subject, password string) ([]byte, error) {
	key, err := signingKey()
	if err != nil {
		return nil, err
	}
	now := time.Now()
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: subject}, NotBefore: now, NotAfter: now.AddDate(1, 0, 0),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return pkcs12.Modern.Encode(key, certificate, nil, password)
}
