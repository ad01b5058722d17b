// OpenCode 1 loads a server plugin only from a file in this folder.
export { default } from "./agentpost/server1.js";
