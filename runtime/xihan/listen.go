package xihan

import (
	"fmt"
	"net"
)

// defaultAdminPort is for an app that has an admin handler and no setting.
const defaultAdminPort = 8082

// listeners are the app's ports. Those that it has no use for are nil.
type listeners struct{ http, grpc, admin net.Listener }

// listen opens the ports before the start, so that probes get answers during it.
// After an error, too, the caller closes the result.
func (a *App) listen() (l listeners, err error) {
	ports := a.settings.Server
	l.http, err = a.open("Http", a.options.HTTPListener, ports.HTTPPort)
	if err != nil {
		return l, err
	}
	if a.grpc != nil {
		l.grpc, err = a.open("Grpc", a.options.GRPCListener, ports.GRPCPort)
		if err != nil {
			return l, err
		}
	}
	switch {
	case ports.AdminPort != nil:
		l.admin, err = a.open("Admin", a.options.AdminListener, *ports.AdminPort)
	case a.admin != nil || a.options.AdminListener != nil:
		l.admin, err = a.open("Admin", a.options.AdminListener, defaultAdminPort)
	}
	return l, err
}

// open returns the listener that the options give, or else one on port.
func (a *App) open(protocol string, listener net.Listener, port uint16) (net.Listener, error) {
	if listener == nil {
		var err error
		listener, err = net.Listen("tcp", fmt.Sprintf(":%d", port))
		if err != nil {
			return nil, fmt.Errorf("open XiHan:Server:%sPort: %w", protocol, err)
		}
	}
	a.Log.Info("listening", "protocol", protocol, "address", listener.Addr().String())
	return listener, nil
}

// close covers the listeners that a failed start left with no server.
func (l listeners) close() {
	for _, listener := range []net.Listener{l.http, l.grpc, l.admin} {
		if listener != nil {
			_ = listener.Close()
		}
	}
}
