package routes

// The daemon and the proxy of the saved routes talk over the proxy's standard streams.
const (
	// ReportListening starts a line of output that ends with the bound address.
	ReportListening = "listening "
	// ReportFailed starts a line of output that says why the proxy exits.
	ReportFailed = "failed "
	// OrderStop is the only input. If the input ends without it, the daemon has died.
	OrderStop = "stop\n"
)
