package sandbox

import (
	"os"
	"path/filepath"
)

// systemPaths are readable by every server, on the platforms that have them.
var systemPaths = []string{
	"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/usr", "/etc", "/opt",
	"/nix/store", "/gnu/store", "/snap", "/home/linuxbrew/.linuxbrew",
	// Often a link into /run.
	"/etc/resolv.conf",
	// Landlock itself closes the memory, environment and descriptors of processes outside.
	"/proc",
	"/sys/devices/system/cpu", "/sys/fs/cgroup", "/sys/kernel/mm/transparent_hugepage",
	"/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes",
	"/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Library/Java", "/Applications/Xcode.app",
	"/private/var/db/dyld", "/private/var/db/timezone", "/private/var/select",
}

var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}

// kernelPaths are granted only by name: disks, terminals and the kernel's switches are in them.
var kernelPaths = []string{"/dev", "/proc", "/sys"}

// homeCredentials stay closed when a folder around them is granted.
var homeCredentials = []string{
	".agentgate", ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store",
	".netrc", ".npmrc", ".pypirc", ".git-credentials", ".cargo/credentials.toml",
	".config/gcloud", ".config/gh", ".config/op", ".config/git/credentials",
	".local/share/keyrings", ".local/share/uv/credentials", "Library/Keychains", "Library/Cookies",
	".mozilla", ".config/google-chrome", ".config/chromium", ".config/BraveSoftware", ".config/microsoft-edge",
	"Library/Application Support/Google/Chrome", "Library/Application Support/Firefox",
}

// rootCredentials are closed to anyone else by their permissions.
var rootCredentials = []string{"/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"}

// credentialPaths returns those that exist, free of links.
func credentialPaths(userHome string) (paths []string) {
	add := func(path string) {
		if exists(path) {
			paths = append(paths, resolve(path))
		}
	}
	for _, name := range homeCredentials {
		add(filepath.Join(userHome, name))
	}
	if os.Geteuid() == 0 {
		for _, path := range rootCredentials {
			add(path)
		}
	}
	return paths
}
