package kubeadm

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
)

// Upstream's defaults.
const (
	// TokenLife is how long a bootstrap token lasts unless it is refreshed.
	TokenLife     = 15 * time.Minute
	tokenInterval = TokenLife / 3     // between looks at a token
	refreshWithin = TokenLife * 5 / 6 // of its expiry
	rotateWithin  = TokenLife / 2
)

// TokenSecret returns the name of a token's Secret in the workload cluster's
// kube-system namespace.
func TokenSecret(token string) string {
	id, _, _ := strings.Cut(token, ".")
	return bootstrapapi.BootstrapTokenSecretPrefix + id
}

// Expiry returns when the token in a Secret expires: long ago if it does not say.
func Expiry(secret *corev1.Secret) time.Time {
	expiry, _ := time.Parse(time.RFC3339, string(secret.Data[bootstrapapi.BootstrapTokenExpirationKey]))
	return expiry
}

// newToken derives a token from its user and the time, so that it replays. It
// guards nothing.
func newToken(user string) string {
	digits := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, user, time.Now().UnixNano())))
	return digits[:6] + "." + digits[6:22]
}

// tokens are the bootstrap tokens of one workload cluster.
type tokens struct{ corev1client.SecretInterface }

// remaining returns how long a token will last: nothing if it is unknown.
func (t tokens) remaining(ctx context.Context, token string) (time.Duration, error) {
	secret, err := t.Get(ctx, TokenSecret(token), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return max(time.Until(Expiry(secret)), 0), nil
}

// issue makes a token valid for TokenLife from now, whether or not it exists.
func (t tokens) issue(ctx context.Context, token string) error {
	id, key, _ := strings.Cut(token, ".")
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: TokenSecret(token)},
		Type:       bootstrapapi.SecretTypeBootstrapToken,
		Data: map[string][]byte{
			bootstrapapi.BootstrapTokenIDKey:         []byte(id),
			bootstrapapi.BootstrapTokenSecretKey:     []byte(key),
			bootstrapapi.BootstrapTokenExpirationKey: []byte(time.Now().Add(TokenLife).UTC().Format(time.RFC3339)),
		},
	}
	_, err := t.Create(ctx, secret, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = t.Update(ctx, secret, metav1.UpdateOptions{})
	}
	return err
}
