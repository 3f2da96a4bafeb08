package testserver

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// KMSKey names a key that every test MinIO can encrypt with.
const KMSKey = "pannier-test-key"

// MinIOEnv returns the environment of a MinIO that calls nobody.
func MinIOEnv() map[string]string {
	return map[string]string{
		"MINIO_ROOT_USER": AccessKey, "MINIO_ROOT_PASSWORD": SecretKey,
		"MINIO_UPDATE": "off", "MINIO_BROWSER": "off",
		"MINIO_KMS_SECRET_KEY": KMSKey + ":cGFubmllci10ZXN0LWtleS0wMTIzNDU2Nzg5YWJjZGU=",
	}
}

// MinIO starts a MinIO process.
func MinIO(t testing.TB) *Server {
	t.Helper()
	return startMinIO(t, false)
}

// MinIOWithTLS starts a MinIO process that speaks only TLS.
func MinIOWithTLS(t testing.TB) *Server {
	t.Helper()
	return startMinIO(t, true)
}

func startMinIO(t testing.TB, secure bool) *Server {
	t.Helper()
	program := Need(t, "minio")
	data, certs := t.TempDir(), t.TempDir()
	address := "127.0.0.1:" + FreePorts(t, 1)[0]
	s := At(t, "http://"+address)
	if secure {
		s.Endpoint = "https://" + address
		s.CAFile, s.Transport.TLSClientConfig = writeCertificate(t, certs)
	}
	s.start = func() *Process {
		cmd := exec.Command(program, "server", "--quiet", "--address", address, "--certs-dir", certs, data)
		cmd.Env = []string{"HOME=" + certs}
		for name, value := range MinIOEnv() {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		return Start(t, cmd, s.Ready)
	}
	s.process = s.start()
	return s
}

// writeCertificate saves net/http's loopback test certificate where MinIO looks for one.
func writeCertificate(t testing.TB, dir string) (certFile string, client *tls.Config) {
	source := httptest.NewTLSServer(nil)
	source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	for name, block := range map[string]*pem.Block{
		"public.crt":  {Type: "CERTIFICATE", Bytes: source.Certificate().Raw},
		"private.key": {Type: "PRIVATE KEY", Bytes: key},
	} {
		if err := os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	client = &tls.Config{RootCAs: x509.NewCertPool()}
	client.RootCAs.AddCert(source.Certificate())
	return filepath.Join(dir, "public.crt"), client
}
