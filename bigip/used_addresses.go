package bigip

import (
	"context"
	"strings"

	"github.com/pacer-lb/pacer/bigip/icontrol"
	"github.com/pacer-lb/pacer/internal/core/addresses"
)

// addressKinds need no virtual servers among them, as each of those has a virtual address.
var addressKinds = []icontrol.Kind{
	icontrol.VirtualAddresses, icontrol.Nodes, icontrol.SelfIPs, icontrol.SNATTranslations, icontrol.SNATPools, icontrol.NATs,
}

// UsedAddresses reads all partitions afresh. The model would miss what was added since the last verify.
func (d *driver) UsedAddresses(ctx context.Context) (used []addresses.Address, err error) {
	if err := d.Probe(ctx); err != nil { // It gives up on a silent device much sooner than a listing does.
		return nil, err
	}
	for _, kind := range addressKinds {
		items, err := d.client.List(ctx, kind, "")
		if err != nil {
			return nil, classify(err)
		}
		for _, obj := range items {
			for _, text := range addressTexts(obj) {
				if address, err := addresses.Parse(text); err == nil {
					used = append(used, withDomainOfName(address, obj.Common().Name))
				}
			}
		}
	}
	return used, nil
}

func addressTexts(obj icontrol.Object) (texts []string) {
	switch obj := obj.(type) {
	case *icontrol.VirtualAddress:
		texts = append(texts, obj.Address)
	case *icontrol.Node:
		texts = append(texts, obj.Address)
	case *icontrol.Addressed:
		address, _, _ := strings.Cut(obj.Address, "/")
		texts = append(texts, address, obj.TranslationAddress, obj.OriginatingAddress)
		for _, member := range obj.Members {
			texts = append(texts, nameOf(member))
		}
	}
	return texts
}

// withDomainOfName is for an object that has kept its route domain only in its name.
func withDomainOfName(address addresses.Address, name string) addresses.Address {
	if named, err := addresses.Parse(name); err == nil && address.Domain == "" && named.IP == address.IP {
		return named
	}
	return address
}
