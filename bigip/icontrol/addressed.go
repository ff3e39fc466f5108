package icontrol

// The kinds that hold an address, besides nodes and virtual addresses. pacer only reads them.
const (
	SelfIPs          Kind = "net/self"
	SNATTranslations Kind = "ltm/snat-translation"
	NATs             Kind = "ltm/nat"
)

// Addressed is a self IP, a SNAT translation, a SNAT pool or a NAT.
type Addressed struct {
	Meta
	// Address ends in the length of its network for a self IP.
	Address            string `json:"address,omitzero"`
	TranslationAddress string `json:"translationAddress,omitzero"`
	OriginatingAddress string `json:"originatingAddress,omitzero"`
	// Members are the paths of a SNAT pool's translations, which are named after their addresses.
	Members []string `json:"members,omitzero"`
}
