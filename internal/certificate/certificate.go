// Package certificate reads the client certificates that log in to Azure.
package certificate

import (
	"bytes"
	"crypto"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"software.sslmate.com/src/go-pkcs12"
)

// ErrPassword is the error for a PKCS#12 file that the password does not open.
var ErrPassword = pkcs12.ErrIncorrectPassword

// Parse returns the chain and the private key in PEM or PKCS#12 data. It leaves only PEM
// to azidentity, whose PKCS#12 reader refuses the ciphers that OpenSSL 3 writes.
func Parse(data []byte, password string) ([]*x509.Certificate, crypto.PrivateKey, error) {
	if bytes.Contains(data, []byte("-----BEGIN ")) {
		return parsePEM(data)
	}
	key, leaf, issuers, err := pkcs12.DecodeChain(data, password)
	switch {
	case errors.Is(err, ErrPassword):
		return nil, nil, err
	case err != nil:
		return nil, nil, fmt.Errorf("it is neither PEM nor PKCS#12: %w", err)
	}
	return append([]*x509.Certificate{leaf}, issuers...), key, nil
}

func parsePEM(data []byte) ([]*x509.Certificate, crypto.PrivateKey, error) {
	if bytes.Contains(data, []byte("ENCRYPTED ")) || bytes.Contains(data, []byte(",ENCRYPTED")) {
		return nil, nil, errors.New("its key is encrypted, which works only in PKCS#12; convert it with openssl pkcs12 -export")
	}
	chain, key, err := azidentity.ParseCertificates(data, nil)
	if err != nil {
		return nil, nil, fmt.Errorf("it must hold a certificate and its private key: %w", err)
	}
	return chain, key, nil
}
