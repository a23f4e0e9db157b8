package sandbox

import "testing"

func TestProfile(t *testing.T) {
	const start = "(version 1)\n(allow default)\n(deny appleevent-send lsopen job-creation)\n"
	const noNetwork = `(deny network*)
(deny mach-lookup)
(allow mach-lookup (global-name "com.apple.bsd.dirhelper"))
(allow mach-lookup (global-name "com.apple.logd"))
(allow mach-lookup (global-name "com.apple.system.logger"))
(allow mach-lookup (global-name "com.apple.system.notification_center"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.membership"))
`
	everything := &plan{
		contain: true, network: networkProxied, limitsFiles: true, temp: "/private/tmp/t", programs: []string{"/usr/bin/git"},
		grants: []grant{{"/Users/a", accessList}, {"/usr", accessRead}, {`/Users/a/x\") (allow default`, accessWrite}},
	}
	for want, p := range map[string]*plan{
		start + noNetwork: {network: networkOff},
		start + noNetwork + `(allow network* (subpath "/private/tmp/t"))
(allow network-outbound (remote tcp "localhost:4000"))
(allow mach-lookup (global-name "com.apple.trustd.agent"))
(deny file-read-data file-read-xattr file-write*)
(allow file-read-data (literal "/"))
(allow file-read-data file-write-data (subpath "/dev/fd"))
(allow file-read-data (literal "/Users/a"))
(allow file-read-data file-read-xattr (subpath "/usr"))
(allow file-read-data file-read-xattr file-write* (subpath "/Users/a/x\\\") (allow default"))
(deny process-exec*)
(allow process-exec* (subpath "/usr/bin/git"))
(deny signal process-info* mach-priv-task-port)
(allow signal process-info* mach-priv-task-port (target same-sandbox))
`: everything,
	} {
		if got := profile(p, 4000); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}
