# bash completion for gpuproc. Commands, options and values come from its help.
# Names from files are never evaluated: `compgen -W` would run them, so it is not used.
# shellcheck shell=bash

# Splits the line before the cursor into `words`, without their quotes; COMP_WORDS is also cut at
# each : and =. Sets `quote` to one that is open, and `dangling` to a last lone backslash.
# Fails if the last word has an expansion other than ~/ or $NAME/, which a reply could complete.
_gpuproc_split() {
    local line=${COMP_LINE:0:COMP_POINT} word='' begun='' expands='' char i
    for ((i = 0; i < ${#line}; i++)); do
        char=${line:i:1}
        if [[ $char == "$quote" ]]; then
            quote=''
        elif [[ $quote == "'" ]]; then
            word+=$char
        elif [[ $char == \\ ]]; then
            ((++i))
            char=${line:i:1}
            [[ $char ]] || dangling=\\
            [[ $quote && $char == [^\$\`\"\\] ]] && word+=\\
            word+=$char
        elif [[ ${line:i} =~ ^\$([A-Za-z_][A-Za-z_0-9]*)/ ]]; then
            word+=${!BASH_REMATCH[1]-}
            ((i += ${#BASH_REMATCH[1]}))
        elif [[ $char == [\$\`] ]]; then
            expands=1
        elif [[ $quote ]]; then
            word+=$char
        elif [[ $char == [\"\'] ]]; then
            quote=$char
        elif [[ $char == [[:space:]] ]]; then
            [[ $begun ]] && words+=("$word")
            word='' begun='' expands=''
            continue
        elif [[ ${line:i:2} == \~/ && (! $word || $word == *=) ]]; then
            word+=$HOME
        else
            word+=$char
        fi
        begun=1
    done
    words+=("$word")
    [[ ! $expands ]]
}

# Offers those of the arguments that begin with `typed`. A reply is what readline will replace,
# and then the rest of the name, quoted to suit. One that would end an open quote is left out.
_gpuproc_offer() {
    local name rest
    for name; do
        [[ $name == "$typed"* && $name != *[[:cntrl:]]* ]] || continue
        rest=${name:${#typed}}
        case $quote in
        \') [[ $rest == *\'* ]] && continue ;;
        \")
            [[ $rest == *!* ]] && continue
            rest=${rest//\\/\\\\} rest=${rest//\$/\\\$}
            rest=${rest//\`/\\\`} rest=${rest//\"/\\\"}
            ;;
        *) [[ $rest ]] && printf -v rest %q "$rest" ;;
        esac
        COMPREPLY+=("${replaced%"$dangling"}$rest")
    done
}

# Offers the single words that begin a list such as "full (default), strict or fast".
_gpuproc_choices() {
    local list=${1// (default)/} items item
    list=${list//\[:LEVEL\]/} list=${list//, or /,} list=${list// or /,}
    [[ $list =~ ^[a-z0-9]+, ]] || return 0
    IFS=, read -ra items <<< "${list//, /,}"
    for item in "${items[@]}"; do
        [[ $item == *" "* ]] && break
        _gpuproc_offer "$item"
    done
}

# Prints a file's datasets as gpuproc reads them, but for those with control characters.
_gpuproc_datasets() {
    "${words[0]}" info --json -- "$1" 2> /dev/null < /dev/null | LC_ALL=C sed -nE '
        /^  \{"file": "([^"\\]|\\.)*", "name": "(([^"\\]|\\["\\])*)", .*/ {
            s//\2/; s/\\"/"/g; s/[,[]/\\&/g; p
        }'
}

_gpuproc_arrays() {
    local file=$typed name
    while [[ $file == *:* ]]; do
        file=${file%:*}
        [[ -f $file || -d $file ]] || continue
        typed=${typed:${#file}+1}
        while IFS= read -r name; do
            [[ $typed == [^/]* ]] && name=${name#/}
            _gpuproc_offer "$name"
        done < <(_gpuproc_datasets "$file")
        return
    done
    for name in "$typed"*; do
        if [[ -d $name ]]; then
            _gpuproc_offer "$name/"
            compopt -o nospace 2> /dev/null
        elif [[ -e $name ]]; then
            _gpuproc_offer "$name"
        fi
    done
}

_gpuproc() {
    local replaced=$2 words=() quote='' dangling='' commands=() command='' options=()
    local typed help line word option='' types
    local -A value=() about=()
    COMPREPLY=()
    _gpuproc_split || return 0
    typed=${words[-1]}

    help=$("${words[0]}" --help 2> /dev/null) || return 0
    while IFS= read -r line; do
        [[ $line =~ ^\ \ ([a-z][a-z-]*)\  ]] && commands+=("${BASH_REMATCH[1]}")
    done <<< "$help"
    for word in "${words[@]:1:${#words[@]}-2}"; do
        [[ ! $command && " ${commands[*]} " == *" $word "* ]] && command=$word
    done
    [[ $command ]] && help=$("${words[0]}" "$command" --help 2> /dev/null)

    local pattern='^ +((-[a-z]), )?(--[a-z-]+) ([^ ]*) +(.*)'
    while IFS= read -r line; do
        [[ $line =~ $pattern ]] || continue
        options+=("${BASH_REMATCH[3]}")
        for word in "${BASH_REMATCH[@]:2:2}"; do
            [[ $word ]] && value[$word]=${BASH_REMATCH[4]} about[$word]=${BASH_REMATCH[5]}
        done
    done <<< "$help"

    if [[ ${words[-2]} =~ ^-[a-z-]+$ && ${value[${words[-2]}]-} ]]; then
        option=${words[-2]}
    elif [[ $typed =~ ^(--[a-z-]+)= ]]; then
        option=${BASH_REMATCH[1]} typed=${typed#*=}
    fi

    if [[ $option == --dtype && $help == *Types:* ]]; then
        IFS=$' \n' read -rd '' -a types <<< "${help##*Types:}"
        _gpuproc_offer "${types[@]}"
    elif [[ $option ]]; then
        case ${value[$option]-} in
        PATH | FILE) _gpuproc_arrays ;;
        NAME=PATH) [[ $typed == *=* ]] && typed=${typed#*=} && _gpuproc_arrays ;;
        *) _gpuproc_choices "${about[$option]-}" ;;
        esac
    elif [[ $typed == -* ]]; then
        _gpuproc_offer "${options[@]}"
    elif [[ ! $command ]]; then
        _gpuproc_offer "${commands[@]}"
    elif [[ $help == "usage: gpuproc $command KIND "* ]]; then
        line=${help#*Result: }
        _gpuproc_choices "${line%%.*}"
    elif [[ $help != "usage: gpuproc $command  "* ]]; then
        [[ $help == *NAME=ARRAY* && $typed =~ ^[A-Za-z_][A-Za-z_0-9]*= ]] && typed=${typed#*=}
        _gpuproc_arrays
    fi
    return 0
}

complete -F _gpuproc gpuproc
