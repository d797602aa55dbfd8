/** A value of the agent's plugin API, which is not installed where these files are checked. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type Foreign = any;
