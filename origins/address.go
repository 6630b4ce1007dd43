package origins

import (
	"net/netip"
	"strings"
	"sync"
)

// reserved lists the ranges, beyond those that netip knows, that are not the
// public internet or that carry an IPv4 address to somewhere unknown.
var reserved = sync.OnceValue(func() (prefixes []netip.Prefix) {
	for p := range strings.FieldsSeq(`0.0.0.0/8 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4
		::/96 64:ff9b:1::/48 2001::/32 2002::/16 fec0::/10`) {
		prefixes = append(prefixes, netip.MustParsePrefix(p))
	}
	return prefixes
})

// Private reports whether addr is loopback, link-local, private or otherwise
// off the public internet.
func Private(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	if b := addr.As16(); addr.Is6() && [12]byte(b[:12]) == [12]byte{0, 0x64, 0xff, 0x9b} {
		addr = netip.AddrFrom4([4]byte(b[12:])) // NAT64
	}
	if !addr.IsGlobalUnicast() || addr.IsPrivate() {
		return true
	}
	for _, p := range reserved() {
		if p.Contains(addr) {
			return true
		}
	}
	return false
}

// Local reports whether the host is plainly private without asking a resolver:
// a private address, or a name under localhost.
func (o Origin) Local() bool {
	if addr, ok := o.Addr(); ok {
		return Private(addr)
	}
	return o.host == "localhost" || strings.HasSuffix(o.host, ".localhost")
}

// Loopback reports whether a host, as a URL spells it, is this machine for any
// client. A name under localhost is not: only browsers keep that from a resolver.
func Loopback(host string) bool {
	addr, _ := netip.ParseAddr(host)
	return host == "localhost" || addr.IsLoopback()
}
