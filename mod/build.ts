// `judgectl install` and `judgectl run` write this file anew, with the binary's full path.
export const BINARY = "judgectl";
export const VERSION = "0.3.0";
/** Whether the skills run bin/judgectl-ready. */
export const CHECKS_POLICY: boolean = true;
