// Builds, parses and sorts objects, and keeps compiling new functions. Usage: orders.js CPU_SECONDS
function makeOrders(count) {
  return Array.from({ length: count }, (_, id) => ({
    id,
    customer: `customer-${(id * 7919) % 503}`,
    items: [id % 7, id % 11, id % 13].map((amount) => ({ amount, price: amount * 1.25 })),
  }));
}

function totalsByCustomer(orders, discount) {
  const totals = new Map();
  for (const { customer, items } of orders) {
    const sum = items.reduce((sum, item) => sum + discount(item.amount * item.price), 0);
    totals.set(customer, (totals.get(customer) ?? 0) + sum);
  }
  return [...totals].sort((a, b) => b[1] - a[1]);
}

const cpuSeconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
for (let round = 0; cpuSeconds() < Number(process.argv[2]); round++) {
  const discount = new Function("price", `return price > ${round % 90} ? price * 0.9 : price`);
  const orders = JSON.parse(JSON.stringify(makeOrders(3000)));
  totalsByCustomer(orders, discount).filter(([name]) => /-\d*7$/.test(name));
}
