def names_a_time(output):
    return any(letter.isdigit() for letter in output), "names no time"
