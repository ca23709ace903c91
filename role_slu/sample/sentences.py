"""What the sample's speakers can say. `|` separates alternatives; `{name}` is filled in."""

FILLINGS = {
    "place": "the night market|the botanic garden|the old fort|the harbour|the science museum"
    "|the zoo|the island|the river cruise|the spice quarter|the hill temple|the art gallery"
    "|the aquarium|the cable car|the lighthouse",
    "interest": "local food|history|nature|shopping|modern art|the sea|photography|music",
    "company": "my family|two friends|my partner|my parents|our children|a colleague",
    "day": "today|tomorrow|on friday|on saturday|on sunday|on monday|this evening",
    "price": "five|eight|twelve|fifteen|twenty|thirty",
    "opens": "eight|nine|ten|half past nine",
    "closes": "five|six|seven|midnight",
    "minutes": "five|ten|fifteen|twenty|forty",
    "transport": "the bus|the tram|the ferry|the metro|a taxi",
}

SENTENCES = {
    "guide_greet": "hello|good morning|hi there|good afternoon and welcome|welcome to the city",
    "tourist_greet": "hi|hello|good morning|hello there|good afternoon",
    "ask_preference": "what would you like to see|what are you interested in"
    "|what kind of trip do you have in mind|what do you enjoy doing",
    "preference": "i am interested in {interest}|i am here with {company} and we like {interest}"
    "|we love {interest}|mostly {interest}|i came with {company} for {interest}",
    "ask_recommendation": "what do you recommend|where should we go {day}|any suggestions"
    "|what else is worth seeing|is there somewhere good for {interest}|what can we do {day}",
    "recommend": "you should see {place}|i recommend {place}|you can also do {place}"
    "|try {place} {day}|do not miss {place}|if you like {interest} go to {place}",
    "describe": "it is quiet in the morning|it gets busy at the weekend|the view is lovely"
    "|most people stay about two hours|it is very popular with families|there is a cafe inside",
    "ask_price": "how much is it|what does a ticket cost|is {place} expensive"
    "|how much do we pay to get in|what is the entrance fee",
    "price": "it is {price} dollars|tickets cost {price} dollars each|entry is free {day}"
    "|{price} dollars for adults and half that for children",
    "ask_hours": "when does it open|what time does {place} close|what are the opening hours"
    "|how late can we stay|when can we visit",
    "hours": "it opens at {opens}|it is open from {opens} until {closes}|it closes at {closes}"
    "|the last entry is at {closes}",
    "ask_directions": "how do we get there|where is {place}|is it far from here"
    "|what is the best way to reach {place}|which way do we go",
    "directions": "it is {minutes} minutes on {transport}|it is a {minutes} minute walk"
    "|{transport} stops right outside|it is just behind the station",
    "ask_yes_no": "is this your first visit|are you staying in the centre|do you have a map"
    "|have you been to {place}|do you like {interest}|are you free {day}|do you have a car",
    "offer": "shall i book {place} for you|i can reserve tickets for {place} if you like"
    "|would you like me to arrange a tour {day}|shall i get you a day pass"
    "|let me call {transport} for you if you want",
    "book": "it is booked for you|done and here is your ticket|i have made the reservation"
    "|you are all set for {place}",
    "check": "so that is {place} {day} right|did you say {place}|so we go {day} correct",
    "yes": "okay|okay|okay|yes|yes|yes|yeah|right|sure|alright",
    "no": "no|no|not really|i don't think so|not this time",
    "hesitate": "hmm|let me think|one moment|um just a second|hang on",
    "thank": "thank you|thanks|thanks a lot|that is very helpful|thank you so much",
    "tourist_goodbye": "goodbye|bye|see you|we will be off then|bye for now",
    "guide_goodbye": "enjoy your stay|goodbye|have a good trip|bye and have fun|take care",
}
