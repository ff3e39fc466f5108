package operator

import (
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/pacer-lb/pacer/internal/store/journals"
)

// newJournaledClient makes every loop's writes carry their history entries.
func (o *Operator) newJournaledClient(config *rest.Config, options client.Options) (client.Client, error) {
	plain, err := o.newClient(config, options)
	return journals.Client{Client: plain, Unwritten: o.archiver.Unwritten}, err
}
