// Package stage is the process that, on Linux, confines itself and then becomes
// the server. A confined thread of the keeper would not do: it would be within
// the server's reach, and the keeper's memory with it.
//
// It runs from init and imports little, so that it starts before the rest of
// the shim's packages are initialised.
package stage
