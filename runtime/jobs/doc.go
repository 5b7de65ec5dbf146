// Package jobs runs functions on a schedule, and sees each run to its end even across a change of leader.
//
// A slot is one instant of a schedule, and an attempt is one run for a slot. The leader keeps a record of each job's
// latest slot, which has these states:
//
//	a slot is due or asked for ---> missed        past its StartingDeadline
//	   |
//	   v
//	running ---+---> succeeded
//	   ^       +---> failed                       an error or a timeout, with no Retries left
//	   |       +---> retrying ------+             the same, with some left
//	   |       +---> interrupted ---+             a stop, a crash or a lost Lease
//	   |                            |
//	   +------ the next attempt ----+---> failed  AtMostOnce, or the sixth crash
//	                                +---> missed  past the StartingDeadline
//
// A later slot that falls due takes the place of one that is retrying or interrupted.
//
// The leader stores "running" before an attempt starts, and the outcome after it ends. In that order a crash can
// repeat a slot, but never skip one: a successor that finds "running" knows that the attempt was cut, because the
// election lets no earlier leader still be at work.
package jobs
