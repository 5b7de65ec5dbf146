// Package lease elects one replica through a Kubernetes Lease, and can share it with client-go's election.
//
// It guarantees that a leader's work has returned, or that Run has told its process to exit, before a successor
// starts. That holds whatever the wall clocks say and whatever requests are lost or late. It does not hold for a
// process that is frozen, or a Lease that someone overwrites or deletes; leader.Token covers those.
//
// These are a candidate's states. The ages are those of the last renewal that landed, under the default TTL of 15 s:
//
//	          the Lease is free, or has
//	          not changed for its duration
//	following -----------------------------> leading      renews at the age of 2 s
//	  ^  ^                                    |   |
//	  |  |     the work has returned: release |   |       the age is 10 s, or the Lease
//	  |  +------------------------------------+   |       is another's: cancel the work
//	  |                                           v
//	  +------------------------------------- unwinding    goes on renewing
//	           the work has returned: release     |
//	                                              v       the age is 13 s
//	                                           ErrStuck
//
// The order is what makes it safe. A leader counts from when it sent a renewal, and a follower from when it saw it,
// which is later. So the leader cancels its work, and then gives up on it, before any follower has counted to 15 s.
// The type timing has the reason for each duration.
package lease
