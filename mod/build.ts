// `judgectl install` and `judgectl run` write this file anew, with the binary's full path.
export const BINARY = "judgectl";
export const VERSION = "0.1.0";
