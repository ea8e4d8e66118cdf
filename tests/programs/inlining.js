// V8 inlines scramble, which is in another script, into churn.
const { scramble } = require('./inlined.js');

function churn(rounds) {
    let sum = 0;
    for (let i = 0; i < rounds; i++)
        sum = (sum + scramble(i)) | 0;
    return sum;
}

for (const end = Date.now() + 600; Date.now() < end; )
    churn(20000);
