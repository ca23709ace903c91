"""What the sample's speakers can say. `|` separates alternatives; `{name}` is filled in.

Some sentences are listed under two kinds, because their words alone don't settle which they are.
"""

FILLINGS = {
    "place": "the night market|the botanic garden|the old fort|the harbour|the science museum"
    "|the zoo|the island|the river cruise|the spice quarter|the hill temple|the art gallery"
    "|the aquarium|the cable car|the lighthouse",
    "interest": "local food|history|nature|shopping|modern art|the sea|photography|music",
    "company": "my family|two friends|my partner|my parents|our children|a colleague",
    "day": "today|tomorrow|on Friday|on Saturday|on Sunday|on Monday|this evening",
    "price": "five|eight|twelve|fifteen|twenty|thirty|9|18",
    "opens": "eight|nine|ten|half past nine|8:30",
    "closes": "five|six|seven|midnight|5:45",
    "minutes": "five|ten|fifteen|twenty|forty|25",
    "transport": "the bus|the tram|the ferry|the metro|a taxi",
}

# What a longer sentence may start with, whatever it means.
OPENERS = "well,|so,|um,|oh,|uh,|and|okay, so|right,|actually,|you know,"

SENTENCES = {
    "guide_greet": "hello.|good morning.|hi there!|good afternoon, and welcome."
    "|welcome to the city!|morning!|hello, come on in.",
    "tourist_greet": "hi.|hello.|good morning.|hello there.|good afternoon.|hi, yes.",
    "ask_preference": "what would you like to see?|what are you interested in?"
    "|what kind of trip do you have in mind?|what do you enjoy doing?|what brings you here?"
    "|are you more into {interest}, or something else?|tell me what you like.",
    "preference": "I'm interested in {interest}.|I'm here with {company}, and we like {interest}."
    "|we love {interest}.|mostly {interest}.|I came with {company} for {interest}."
    "|anything to do with {interest}, really.|we were hoping for some {interest}."
    "|nothing too tiring, maybe {interest}.",
    "ask_recommendation": "what do you recommend?|where should we go {day}?|any suggestions?"
    "|what else is worth seeing?|is there somewhere good for {interest}?|what can we do {day}?"
    "|we were hoping for some {interest}.|we've got no plans {day}.",
    "recommend": "you should see {place}.|I recommend {place}.|you can also do {place}."
    "|try {place} {day}.|don't miss {place}!|if you like {interest}, go to {place}."
    "|how about {place}?|I'd start with {place}.|there's a tour of {place} {day}."
    "|a lot of people like {place}.|have you thought of {place}?",
    "describe": "it's quiet in the morning.|it gets busy at the weekend.|the view is lovely."
    "|most people stay about two hours.|it's very popular with families.|there's a cafe inside."
    "|it was done up last year.|a lot of people like {place}.|it's best in the morning.",
    "warn": "watch your bags there.|be careful, the steps are steep.|it gets busy at the weekend."
    "|they don't take cards, mind.|don't leave it too late.|the queue can be very long.",
    "ask_price": "how much is it?|what does a ticket cost?|is {place} expensive?"
    "|how much do we pay to get in?|what's the entrance fee?|do we have to pay?"
    "|and for the children?|I was wondering about the price.",
    "price": "it's {price} dollars.|tickets cost {price} dollars each.|entry is free {day}."
    "|{price} dollars for adults, and half that for children.|about {price}, I think.|{price}.",
    "ask_hours": "when does it open?|what time does {place} close?|what are the opening hours?"
    "|how late can we stay?|when can we visit?|is it open {day}?|what about {day}?",
    "hours": "it opens at {opens}.|it's open from {opens} until {closes}.|it closes at {closes}."
    "|the last entry is at {closes}.|{opens} to {closes}, most days.|you should go by {opens}.",
    "ask_directions": "how do we get there?|where is {place}?|is it far from here?"
    "|what's the best way to reach {place}?|which way do we go?|can we walk there?"
    "|does {transport} go there?|I can't find {place} on this map.",
    "directions": "it's {minutes} minutes on {transport}.|it's a {minutes}-minute walk."
    "|{transport} stops right outside.|it's just behind the station.|I'd take {transport}."
    "|left at the lights, then straight on.|you can get {transport} from here.",
    "ask_yes_no": "is this your first visit?|are you staying in the centre?|do you have a map?"
    "|have you been to {place}?|do you like {interest}?|are you free {day}?|do you have a car?"
    "|you've got a travel card?|do you need tickets?",
    "offer": "shall I book {place} for you?|I can reserve tickets for {place}, if you like."
    "|would you like me to arrange a tour {day}?|shall I get you a day pass?"
    "|let me call {transport} for you, if you want.|want me to ring them?"
    "|there's a tour of {place} {day}.|do you need tickets?|I could put your name down.",
    "book": "it's booked for you.|done, and here's your ticket.|I've made the reservation."
    "|you're all set for {place}.|there you go.|that's gone through.|you're down for {opens}.",
    "check": "so that's {place} {day}, right?|did you say {place}?|so we go {day}, correct?"
    "|is it open {day}?|can we walk there?|can we pay by card?|{place}, was it?",
    "ask_repeat": "sorry?|pardon?|could you say that again?|sorry, I missed that."
    "|what was that?|did you say {place}?",
    "complain": "that's a bit much.|that's not what the website said.|oh, that's a nuisance."
    "|nobody told us that.|hmm, that's not ideal.|really?",
    "apologise": "I'm sorry about that.|sorry.|I know, I do apologise.|I'm afraid so.",
    "yes": "okay.|okay.|okay.|yes.|yes.|yes.|yeah.|right.|sure.|alright.|mm-hm.|OK.|yep.",
    "no": "no.|no.|not really.|I don't think so.|not this time.|nope.|no, no.",
    "hesitate": "hmm...|let me think.|one moment.|um, just a second.|hang on.|well...|uh...",
    "thank": "thank you.|thanks!|thanks a lot.|that's very helpful.|thank you so much.|cheers."
    "|lovely, thanks.",
    "tourist_goodbye": "goodbye.|bye!|see you.|we'll be off, then.|bye for now.|cheers.",
    "guide_goodbye": "enjoy your stay!|goodbye.|have a good trip.|bye, and have fun.|take care."
    "|you're welcome, bye now.",
}
