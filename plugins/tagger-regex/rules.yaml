# The default rules; docs/reference/tagging.md explains the fields.
#
# A skill needs 1 vote to be named and 2 to be sure. What is asked for weighs 3
# or more, since "write a post about Python" is writing. A word with other
# meanings weighs less than 1, so that it never decides alone.
rules:
  # Conditions that later rules share.
  - {name: has-number, words: &numbers ["0", two, three, four, five, six, seven, eight, nine, ten, eleven, twelve, fifteen, twenty, thirty, forty, fifty, sixty, hundred, thousand, dozen, half, twice, thrice, double, triple, third, quarter]}
  - {name: has-numbers, words: *numbers, at_least: 2}
  - {name: has-choices, words: ["(a)", "(b)", "(c)", "(d)", "^a)", "^b)", "^c)", "^d)"], at_least: 4}
  - name: asks-to-make
    words: [^write, ^create, ^build, ^make, ^add, ^generate, ^implement, ^update, ^change, ^fix, ^remove, ^rename, ^port, ^migrate, ^convert, ^optimize, ^optimise, ^speed up, ^review, ^set up, ^configure, ^upgrade, ^run, ^test, ^complete, ^rewrite, ^deploy, ^merge, how do i, how can i, how to, i need a]
  - name: asks-to-write
    words: [^write, ^draft, ^compose, ^create, ^prepare, ^generate, ^make, ^edit, ^revise, ^polish, ^improve, ^shorten, ^turn, ^give me, ^suggest, ^come up with, ^outline, ^reply, ^respond, i need a, i need an]

  # A customer's question about their own affairs is none of these skills, though
  # it shares words with all of them. The weaker rules below stand back for it.
  - name: personal
    words: [my, mine, your, yours, am i, was i, did i, do i, have i, can i, will i, i am, "i'm", i was, i have, "i've", i had, i can, i did, i got, are you, do you, did you, were you, charge me, charged me, to me]
    max_length: 600
  - name: desk-words
    words: [account, card, payment, paid, charge, charged, fee, refund, refunded, bill, billed, invoice, balance, statement, transfer, transaction, deposit, withdraw, withdrawal, money, cash, funds, top up, top-up, pending, declined, pin, subscription, membership, my order, the order, an order, order status, order number, my package, parcel, delivery, delivered, shipment, shipping, tracking, warranty, return policy, booking, reservation, my flight, appointment, password, verify, verification, the app, your app, my app, this app, customer service]
    max_length: 600
  - {name: has-many-numbers, words: *numbers, at_least: 3}
  - {name: own-case, with: [personal, desk-words], unless: [has-many-numbers]}

  # code
  - {name: code-fence, skill: code, weight: 2, words: ["```"]}
  - name: code-definition
    skill: code
    weight: 6
    pattern: '^\s*((async )?(def|func|fn|function) [\w(].*[(:{]|class \w+ ?[(:{]|from [\w.]+ import |import [\w.]+( as \w+)?;?$|#include)'
  - name: code-syntax
    skill: code
    weight: 1
    up_to: 4
    words: ["()", ">>>", "==", "!=", "=>", "->", "::", "&&", "self.", "=true", "=false", "=none", "= [", '="', "='", "('", '("', "])", ");", "</", "print(", "console.log", "__init__", "in [0]:", "assert", "elif", "kwargs"]
    unless: [has-choices]
  - {name: code-identifier, skill: code, weight: 1.5, pattern: '_[a-z]{2}', unless: [has-choices]}
  - {name: code-camel-case, skill: code, weight: 1.5, pattern: '\b(get|set|fetch|use|handle|create|update|parse)[A-Z][a-z]{2}', max_length: 300}
  - {name: code-inline, skill: code, weight: 1.5, pattern: '`[\w.:/-]+(\(.*\))?`'}
  - {name: code-exception, skill: code, weight: 3, pattern: '[A-Za-z](Error|Exception|Warning)\b'}
  - name: code-file
    skill: code
    weight: 2
    words: [.py, .js, .ts, .tsx, .jsx, .rs, .java, .cpp, .rb, .php, .sh, .yaml, .yml, .toml, .html, .css, main.go, _test.go, go.mod, package.json, dockerfile, makefile]
  - name: code-terms
    skill: code
    weight: 2
    up_to: 3
    words: [python, javascript, typescript, golang, c++, c#, kotlin, php, bash, powershell, html, css, node.js, django, flask, fastapi, pytest, npm, pip, git, github, docker, kubernetes, terraform, nginx, webpack, regex, regular expression, refactor, refactoring, debug, debugging, traceback, stack trace, segfault, segmentation fault, null pointer, nil pointer, memory leak, race condition, deadlock, unit test, integration test, failing test, flaky, test suite, pull request, code review, codebase, source code, this code, the code, my code, compiler, linter, docstring, endpoint, middleware, goroutine, async, mutex, standard input, stdin, stdout, steps to reproduce, to reproduce, expected behavior, expected behaviour, merge conflict, linked list, binary search, recursion, time complexity, in rust, in go, in java, programming, coding, shell script, command line, repo, subclass, bug, hotfix, ci, pr 0, this pr, the pr, my pr, build fails, build is failing, tests fail, tests are failing, test fails, not a function, spring boot, rails, angular, vue, next.js, graphql, oauth, webhook, websocket, rest api, cron job, pipeline fails, github actions, rebase, gradle, maven, cmake, numpy, pytorch, type error, syntax error, null check, error handling, feature flag, status code, http 0]
  - name: code-hints
    skill: code
    weight: 0.5
    up_to: 4
    words: &code-hints [code, function, method, class, module, package, library, api, cli, sdk, script, program, algorithm, array, string, variable, parameter, argument, attribute, exception, error, crash, crashes, compile, build, commit, branch, repository, deploy, server, backend, frontend, database, cache, config, parser, handler, component, test, import, deprecated, migration, dependency, dependencies, react, rust, java, ruby, swift, json, http, url, login, button, app, input, output, loop, timeout, retry, implement, patch, undefined, plugin, framework, logging, thread, queue, lint, types, interface, hook, service, route]
    unless: [has-choices, own-case]
  - {name: code-request, skill: code, weight: 1.5, words: *code-hints, with: [asks-to-make], unless: [has-choices, own-case]}
  - name: code-ask
    skill: code
    weight: 4
    words: [^implement, ^refactor, ^debug, write a function, write a program, write a script, write a class, write code, write the code, write tests, write a test, write unit tests, python function, python script, fix the bug, fix this bug, fix a bug]

  - name: code-contest
    skill: code
    weight: 5
    up_to: 2
    words: [first line contains, first line of the input, first line of input, line of input, lines contains, test cases follow, number of test cases, sample input, sample output, input format, output format, print a single, print one, output a single, "example 0: input", "constraints:"]

  # math
  - name: math-notation
    skill: math
    weight: 2
    up_to: 3
    words: ['\frac', '\dfrac', '\sqrt', '\sum', '\int', '\pi', '\cdot', '\times', '\le', '\leq', '\ge', '\geq', '\binom', '\angle', '\triangle', '\sin', '\cos', '\tan', '\log', '\theta', '\circ', '\pmod', '\mathbf', '\mathbb', '\overline', '\boxed', '\begin', '\ldots', '\dots', "[asy]", "^{", "x^0", "n^0", "0^0", "f(x)", "$x$", "$n$", "$a$", "$k$", "$0$", √, ∫, π, ², ≤, ≥]
  - {name: math-inline, skill: math, weight: 1.5, pattern: '\$[A-Za-z\\(][^$]*\$'}
  - name: math-arithmetic
    skill: math
    weight: 1.5
    up_to: 2
    words: ["0 + 0", "0 * 0", "0 × 0", "0 ÷ 0", "0x +", "0x -", "0x =", "x + 0", "x = 0", "0 times 0", "0 plus 0", "0 minus 0", divided by, multiplied by, "0% of 0", "0 percent of 0", "is 0 / 0", "is 0 - 0"]
    unless: [code-definition]
  - name: math-terms
    skill: math
    weight: 2
    up_to: 3
    words: [math, mathematics, equation, polynomial, quadratic, integral, derivative of, theorem, eigenvalue, determinant, logarithm, factorial, square root, prime number, primes, positive integer, real number, complex number, divisible, divisor, remainder when, modulo, irrational, probability that, probability of, expected value, triangle, rectangle, polygon, hypotenuse, perimeter, circumference, radius, parabola, how many ways, solve for, algebra, geometry, calculus, compound interest, least common multiple, arithmetic sequence, geometric series, the matrix, a matrix, inequality, sin x, cos x, standard deviation of 0, greatest common, gcd, lcm, pythagorean, permutations of, the limit of]
    unless: [code-definition]
  - name: math-ask
    skill: math
    weight: 1.5
    words: [^solve, ^compute, ^calculate, ^simplify, ^evaluate, ^integrate, ^differentiate, ^factor, ^multiply, ^divide, ^convert 0, ^add 0, ^subtract, ^round, ^expand, ^split, ^work out, find the, find all, determine the]
    with: [has-number]
  - {name: math-proof, skill: math, weight: 2.5, words: [^prove, ^show that]}
  - name: math-word-problem
    skill: math
    weight: 3
    words: [how many, how much, how long, how far, how old, how fast, how tall, how high, what percentage, what percent, what fraction, the total, in total, altogether, the average, the difference, the sum, the ratio, the cost, the price, the area, the number of, the value of]
    with: [has-numbers]
    unless: [own-case]
    max_length: 900
  - name: math-quantities
    skill: math
    weight: 0.5
    up_to: 4
    words: ["$0", "0%", each, per, twice, half, times as, more than, less than, fewer, total, cost, average, remaining, left, "0 hours", "0 minutes", "0 miles", "0/0", calculate]
    with: [has-numbers]
    unless: [has-choices, own-case]
    max_length: 900

  # data
  - name: data-terms
    skill: data
    weight: 2.5
    up_to: 3
    words: [csv, tsv, xlsx, excel, spreadsheet, parquet, dataset, data set, dataframe, pandas, sql, etl, pivot table, group by, histogram, scatter plot, bar chart, line chart, pie chart, heatmap, dashboard, outlier, missing values, time series, data warehouse, bigquery, snowflake, tableau, a/b test, linear regression, logistic regression, cohort, churn, conversion rate, deduplicate, dedupe, kpi, the data, this data, sales data, survey results, survey responses]
    unless: [has-choices, code-definition, code-exception]
  - {name: data-query, skill: data, weight: 4, pattern: 'SELECT .+ FROM |^select .+ from \w+ (where|join|group)', unless: [code-definition, code-exception]}
  - name: data-hints
    skill: data
    weight: 0.5
    up_to: 4
    words: [data, table, column, row, record, query, chart, graph, metric, revenue, sales, trend, forecast, median, correlation, distribution, statistics, by region, by month, by country, per month, monthly, weekly, quarterly, top 0, last week, last month, last quarter, per day, average, breakdown, orders, users, duplicate, signup, retention]
    unless: [has-choices, math-word-problem, own-case]
  - name: data-ask
    skill: data
    weight: 1.5
    words: [^analyze, ^analyse, ^plot, ^chart, ^visualize, ^visualise, ^aggregate, ^forecast, ^extract, ^clean, ^join, ^query, ^group, ^filter, ^load, ^break down, ^segment, ^count, sql query, correlation between, these two tables, how many users, how many customers, how many orders]
    unless: [has-choices, math-word-problem]

  # writing
  - name: writing-ask
    skill: writing
    weight: 4
    words: [^draft, ^compose, ^proofread, ^paraphrase, ^rephrase, ^reword, ^translate, ^summarize, ^summarise, ^copyedit, ^shorten, ^condense, ^reply to, ^respond to, "tl;dr"]
  - name: writing-form
    skill: writing
    weight: 5
    words: [essay, poem, haiku, sonnet, limerick, story, blog, article, email, e-mail, letter, memo, speech, toast, newsletter, press release, announcement, tweet, linkedin post, a post, caption, slogan, tagline, headline, paragraph, summary, abstract, introduction, bio, resume, proposal, report, product description, job description, ad copy, lyrics, song, chapter, release notes, readme, documentation, apology, invitation, title, message, review of, outline, agenda, eulogy, faq, copy for, a reply, a note]
    with: [asks-to-write]
    unless: [code-ask, code-definition, code-exception, has-choices]
    max_length: 1500
  - name: writing-style
    skill: writing
    weight: 1.5
    up_to: 2
    words: [^rewrite, grammar, spelling, typo, wording, tone, more formal, more concise, more polite, more professional, friendlier, plain english, 0 words, 0-word, into french, into spanish, into german, into english, cover letter, blog post]
    unless: [has-choices]
  - {name: writing-verb, skill: writing, weight: 1, words: [^write, ^edit, ^revise, ^polish]}

  # research
  - name: research-ask
    skill: research
    weight: 3
    up_to: 2
    words: [^research, ^look up, ^look into, ^search, ^find out, ^fact-check, ^fact check, search the web, search online, find papers, find sources, find articles, find studies, find information, recent papers, recent studies, literature, state of the art, with sources, cite, citation, latest news, latest research, market research, competitor, what is known, background on, ^check whether, ^verify whether, ^is it true, any evidence, any studies, what do studies]
    unless: [code-definition, own-case]
  - name: research-hints
    skill: research
    weight: 1
    up_to: 2
    words: [^compare, ^investigate, ^find, ^explain, ^tell me about, pros and cons, history of, evidence, paper, studies, sources, the latest, according to, difference between, arxiv, wikipedia, overview of]
    unless: [math-word-problem, math-notation, personal, desk-words]
  - name: research-question
    skill: research
    weight: 1
    words: [^who is, ^who was, ^who were, ^who won, ^who invented, ^who wrote, ^who discovered, ^what is the, "^what's the", ^what are the, ^what was, ^what were, ^what caused, ^what causes, ^when did, ^when was, ^where is, ^where was, ^why did, ^why do, ^why is, ^why are, ^how does, ^how did, ^which, ^what does, ^what happened, ^who are, ^who founded, ^when is, ^where are, ^why does, ^why was, ^how many people, ^how is, ^how was]
    unless: [personal, desk-words]
    min_length: 20
  - {name: research-quiz, skill: research, weight: 2, with: [has-choices]}

  # difficulty
  - {name: medium, context: {difficulty: medium}, weight: 1}
  - {name: short, context: {difficulty: easy}, weight: 1.5, max_length: 300}
  - {name: long, context: {difficulty: hard}, weight: 1.5, min_length: 1500}
  - name: easy-words
    context: {difficulty: easy}
    weight: 1
    words: [typo, rename, trivial, one-line, one-liner, quick, briefly]
  - name: hard-words
    context: {difficulty: hard}
    weight: 2
    words: [^prove, race condition, deadlock, memory leak, concurrency, distributed, architecture, redesign, intermittent, intermittently, in-depth, comprehensive, rigorous, from scratch, np-hard, root cause, literature review]
  - {name: formal-math, context: {difficulty: medium}, weight: 1, with: [math-notation], max_length: 300}

  # dependency
  - {name: isolated, context: {dependency: isolated}, weight: 1}
  - name: sequence-words
    context: {dependency: chained}
    weight: 2
    words: [and then, ", then", ^then, after that, afterwards, step 0, previous step, based on the result, using the result, depends on, end-to-end, multi-step]
  - {name: numbered-steps, context: {dependency: chained}, weight: 2, words: ["^0.", "^0)"], at_least: 3}
  - name: several-parts
    context: {dependency: chained}
    weight: 2
    words: [traceback, stack trace, across the, multiple files, several files, several modules, all callers, downstream, upstream, migration, a regression, inherited, inheritance]

  # tool_use
  - {name: no-tools, context: {tool_use: "no"}, weight: 1}
  - name: tool-words
    context: {tool_use: "yes"}
    weight: 2
    words: ["http://", "https://", ^run, ^execute, ^search, ^look up, ^browse, ^download, ^fetch, ^scrape, ^deploy, ^install, ^send, ^book, ^schedule, ^query, ^plot, ^load, the web, online, the latest, attached, csv, xlsx, spreadsheet, repository, repo, codebase, the database, to reproduce, traceback, run the tests, failing test]
