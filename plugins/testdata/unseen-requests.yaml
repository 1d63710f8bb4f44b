# More requests, also written and labelled by a model. They show whether the
# default rules generalise, so no rule may be tuned on them.
code:
  - My Rust program panics with index out of bounds
  - Add a dark mode toggle to the settings page
  - Make the Terraform module create two subnets
  - What does this regex match?
  - Port the importer from Perl to Go
  - Requests to the gateway time out after the last deploy
  - Split this 900-line file into smaller modules
  - Write a function that checks whether a number is prime
  - npm install hangs on my machine
  - Cache the results of the lookup so we stop hammering Redis
math:
  - What is 2 to the power of 20?
  - Simplify (x^2 - 9)/(x - 3)
  - A tank fills in 6 hours and drains in 9. How long with both open?
  - Show that the sum of two odd numbers is even
  - What are the eigenvalues of a rotation?
  - How much is a third of 4,500?
  - Work out the monthly payment on a 250,000 loan at 5% over 30 years
  - Find the limit of sin(x)/x as x goes to 0
  - What is the volume of a cone 4 cm wide and 9 cm high?
  - Factor 3x^2 + 10x + 8
research:
  - Who is the current head of the European Central Bank?
  - Search for reviews of the new Framework laptop
  - What do we know about long-term effects of melatonin?
  - Give me an overview of battery recycling methods
  - Why did the Bronze Age collapse?
  - Find out which countries require a visa for Kenyans
  - Are electric cars really cleaner over their lifetime?
  - List the main arguments for and against rent control
  - When was the Suez Canal opened?
  - Dig up any lawsuits involving this supplier
writing:
  - Write a short story about a lighthouse keeper
  - Shorten this to fit in a tweet
  - Compose a thank-you note to my mentor
  - Make my LinkedIn bio less boring
  - Translate this contract clause into plain English
  - Prepare a press release for the launch
  - Edit this chapter for pacing
  - Help me word a polite refusal
  - Summarise the meeting notes for the board
  - Brainstorm slogans for a bakery
data:
  - Chart weekly signups for the past year
  - Which region had the highest revenue in Q3?
  - Fill in the missing values in this dataset
  - Group the tickets by category and count them
  - Run a cohort analysis on January's customers
  - Convert this JSON export to CSV
  - Why did the conversion rate drop on Tuesday?
  - Compute the median order value per country from the orders table
  - Fit a model that predicts late deliveries from these records
  - Visualise the distribution of response times
general:
  - Good morning
  - Never mind
  - Order more printer paper
  - Put me through to a human
  - That's not what I meant
  - Set a timer for ten minutes
  - Where is my parcel?
  - Change my delivery address
  - Sounds good, go ahead
  - Play something relaxing
