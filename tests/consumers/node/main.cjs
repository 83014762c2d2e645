const { FileStore, Session } = require("ebbline");
const { checkStore } = require("ebbline/testing");

checkStore(new FileStore("store"))
  .then(() => import("./conversation.js"))
  .then(({ converse }) => converse(Session))
  .then(console.log);
