import { Session } from "ebbline";
import { converse } from "./conversation.js";

export default {
  async test() {
    console.log(await converse(Session));
  },
};
