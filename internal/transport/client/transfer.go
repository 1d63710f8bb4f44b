package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"cadmas/internal/contract"
)

// endOfExport is the last line of an export that is whole.
const endOfExport = "\n" + `{"type":"end"}` + "\n"

// Export writes what one namespace has learned or, if none is named, what all have.
func (c *Client) Export(ctx context.Context, w io.Writer, namespace string) error {
	response, err := c.send(ctx, http.MethodGet, address("/v1/export", namespace, ""), "", nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		_, err := read[struct{}](c, response)
		return err
	}
	var last tail
	if _, err := io.Copy(io.MultiWriter(w, &last), response.Body); err != nil {
		return fmt.Errorf("the export broke off: %w", err)
	}
	if !bytes.Equal(last, []byte(endOfExport)) {
		return errors.New("the export broke off; the sidecar's log says why")
	}
	return nil
}

// tail keeps as many of the last bytes as endOfExport has.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p[max(len(p)-len(endOfExport), 0):]...)
	*t = (*t)[max(len(*t)-len(endOfExport), 0):]
	return len(p), nil
}

// Import takes in an export, whole or not at all.
func (c *Client) Import(ctx context.Context, r io.Reader, q contract.ImportQuery) (contract.Imported, error) {
	response, err := c.send(ctx, http.MethodPost, "/v1/import?"+encodeQuery(q), "application/jsonl", r)
	if err != nil {
		return contract.Imported{}, err
	}
	defer response.Body.Close()
	return read[contract.Imported](c, response)
}
