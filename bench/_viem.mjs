// The baseline with no safety: sign, send in JSON-RPC batches, and wait until the last is mined.
// It stores nothing and simulates nothing. Unless asked for `receipts`, it does not learn whether the others succeeded.
import { readFileSync } from "node:fs";
import { createPublicClient, encodeFunctionData, erc20Abi, http } from "viem";
import { privateKeyToAccount } from "viem/accounts";

const { url, chainId, key, token, units, recipients, receipts } = JSON.parse(readFileSync(0, "utf8"));
const account = privateKeyToAccount(key);
const client = createPublicClient({ transport: http(url, { batch: { batchSize: 100 }, timeout: 120_000 }) });
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const height = () => client.getBlockNumber({ cacheTime: 0 });

const call = (to) =>
  token
    ? { to: token, gas: 80_000n, data: encodeFunctionData({ abi: erc20Abi, functionName: "transfer", args: [to, units] }) }
    : { to, gas: 21_000n, value: BigInt(units) };

for (const before = await height(); (await height()) === before; ) await sleep(5);
const started = performance.now();
const first = await client.getTransactionCount({ address: account.address });
const { maxFeePerGas, maxPriorityFeePerGas } = await client.estimateFeesPerGas();
const fees = { maxFeePerGas: 2n * maxFeePerGas, maxPriorityFeePerGas };
const sends = [];
for (const [index, to] of recipients.entries()) {
  const serializedTransaction = await account.signTransaction({ chainId, nonce: first + index, ...fees, ...call(to) });
  sends.push(client.sendRawTransaction({ serializedTransaction }));
  // Lets the batch go out while the next is signed.
  if (index % 100 === 99) await sleep(0);
}
const hashes = await Promise.all(sends);
const receipt = (hash) => client.request({ method: "eth_getTransactionReceipt", params: [hash] });
while (!(await receipt(hashes.at(-1)))) await sleep(20);
if (receipts && (await Promise.all(hashes.map(receipt))).some(({ status }) => status !== "0x1")) process.exit(1);
console.log((performance.now() - started) / 1000);
