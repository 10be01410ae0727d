package controlplane

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"time"
)

const (
	certFile  = "serving.crt"
	keyFile   = "serving.key"
	tokenFile = "tokens.csv"

	certLifetime    = 7 * 24 * time.Hour
	idleConnections = 32 // tests send requests in parallel, and a handshake costs more than most
)

// credentials are made anew for each control plane. Its servers share one self-signed certificate.
type credentials struct {
	cert, key             []byte // PEM
	adminToken, userToken string
}

func newCredentials() (credentials, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return credentials{}, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "test control plane"},
		IPAddresses:           []net.IP{net.ParseIP(loopback)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(certLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
		IsCA:                  true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return credentials{}, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return credentials{}, err
	}
	return credentials{
		cert:       pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		key:        pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}),
		adminToken: rand.Text(),
		userToken:  rand.Text(),
	}, nil
}

// tokenTable is the API server's --token-auth-file: token, name, UID, groups.
func (c credentials) tokenTable() []byte {
	return fmt.Appendf(nil, "%s,admin,1,system:masters\n%s,%s,2\n", c.adminToken, c.userToken, UserName)
}

func (c credentials) kubeconfig(server, token string) []byte {
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %q}}]
users: [{name: test, user: {token: %q}}]
`, server, base64.StdEncoding.EncodeToString(c.cert), token)
}

// httpClient trusts this control plane alone, and uses no proxy.
func (c credentials) httpClient() *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.cert)
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		MaxIdleConnsPerHost: idleConnections,
	}}
}
