// Reads transfers as JSON on stdin, and prints what Nimiq's own library makes of each.
const Nimiq = require("@nimiq/core");
const cases = JSON.parse(require("fs").readFileSync(0, "utf8"));

const results = cases.map((each) => {
  const keys = Nimiq.KeyPair.derive(Nimiq.PrivateKey.fromHex(each.secret));
  const parties = [keys.toAddress(), Nimiq.Address.fromUserFriendlyAddress(each.recipient)];
  const terms = [BigInt(each.value), BigInt(each.fee), each.start, each.network];
  const transaction = each.memo
    ? Nimiq.TransactionBuilder.newBasicWithData(...parties, Buffer.from(each.memo, "hex"), ...terms)
    : Nimiq.TransactionBuilder.newBasic(...parties, ...terms);
  transaction.sign(keys);
  return [keys.toAddress().toUserFriendlyAddress(), transaction.hash(), transaction.toHex()];
});
process.stdout.write(JSON.stringify(results), () => process.exit(0));
